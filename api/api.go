// Package api embeds the service's OpenAPI document, and compiles the schemas in it.
package api

import (
	_ "embed" // for the document
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

// Document is openapi.yaml.
//
//go:embed openapi.yaml
var Document []byte

const documentURL = "urn:credence:openapi"

// Schemas compiles the schemas of the document. It is not safe for concurrent use, though they are.
type Schemas struct {
	compiler *jsonschema.Compiler
}

// NewSchemas parses the document.
func NewSchemas() (*Schemas, error) {
	var document any
	if err := yaml.Unmarshal(Document, &document); err != nil {
		return nil, fmt.Errorf("parsing openapi.yaml: %w", err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	if err := compiler.AddResource(documentURL, document); err != nil {
		return nil, fmt.Errorf("loading openapi.yaml: %w", err)
	}
	return &Schemas{compiler}, nil
}

// Named returns the schema of that name among the document's components.
func (s *Schemas) Named(name string) (*jsonschema.Schema, error) {
	return s.compiler.Compile(documentURL + "#/components/schemas/" + name)
}
