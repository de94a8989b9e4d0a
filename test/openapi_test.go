package test

import (
	"bytes"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"credence/api"
)

// node is an object in the OpenAPI document.
type node map[string]any

var document = sync.OnceValue(func() node {
	var root map[string]any
	if err := yaml.Unmarshal(api.Document, &root); err != nil {
		panic(err)
	}
	return root
})

// at follows keys and references. It returns nil if there is nothing there.
func (n node) at(keys ...string) node {
	for _, key := range keys {
		n, _ = n[key].(map[string]any)
		if ref, ok := n["$ref"].(string); ok {
			n = document().at(strings.Split(ref, "/")[1:]...)
		}
	}
	return n
}

// replySchemas are the document's, made strict. It leaves replies open, so that
// clients survive new fields; here a field that it does not describe is a failure.
var replySchemas = sync.OnceValue(func() map[string]*jsonschema.Schema {
	var root map[string]any
	if err := yaml.Unmarshal(api.Document, &root); err != nil {
		panic(err)
	}
	components := node(root).at("components", "schemas")
	for name := range components {
		if schema := components.at(name); name != "Summary" && (schema["properties"] != nil || schema["allOf"] != nil) {
			schema["unevaluatedProperties"] = false
		}
	}
	compiler, schemas := jsonschema.NewCompiler(), map[string]*jsonschema.Schema{}
	if err := compiler.AddResource("urn:strict", root); err != nil {
		panic(err)
	}
	for name := range components {
		ref := "#/components/schemas/" + name
		schemas[ref] = compiler.MustCompile("urn:strict" + ref)
	}
	return schemas
})

var modelName = regexp.MustCompile(`^/v1/models/[^/]+`)

// requireDocumented holds a reply to what the document says of its route and status.
func requireDocumented(tb testing.TB, method, path string, r *reply) {
	tb.Helper()
	require.NotEmpty(tb, r.header.Get("X-Request-Id"))
	path = modelName.ReplaceAllString(path, "/v1/models/{name}")
	response := document().at("paths", path, strings.ToLower(method), "responses", strconv.Itoa(r.status))
	if response == nil {
		response = document().at("components", "responses", "Problem")
	}
	for name := range response.at("headers") {
		require.Contains(tb, r.header, http.CanonicalHeaderKey(name))
	}
	if response["content"] == nil {
		require.Empty(tb, r.body)
		return
	}
	content := response.at("content", r.mediaType)
	require.NotNil(tb, content, "%s %s gave %d as %s", method, path, r.status, r.mediaType)
	if ref, ok := content["schema"].(map[string]any)["$ref"].(string); ok {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(r.body))
		require.NoError(tb, err)
		require.NoError(tb, replySchemas()[ref].Validate(value), "%.2000s", r.body)
	}
}

func TestEveryDocumentedRouteAndExampleWorks(t *testing.T) {
	c := newClient(t)
	require.NotEmpty(t, document().at("paths"))
	for path := range document().at("paths") {
		if modelName.MatchString(path) {
			continue // They go in order, in TestTheDocumentedLifeOfAModel.
		}
		if lines := document().at("paths", path, "post", "requestBody", "content", "application/x-ndjson"); lines != nil {
			for _, answer := range c.post(path, lines["example"]).answers() {
				assert.InDelta(t, http.StatusOK, answer.number("status"), 0)
			}
			continue
		}
		if document().at("paths", path, "get") != nil {
			c.get(path).ok()
			continue
		}
		examples := document().at("paths", path, "post", "requestBody", "content", "application/json", "examples")
		require.NotEmpty(t, examples, path)
		for name := range examples {
			r := c.post(path, examples.at(name, "value"))
			assert.Equal(t, http.StatusOK, r.status, "%s on %s: %.300s", name, path, r.body)
		}
	}
}

func TestDocumentedProblemIsReal(t *testing.T) {
	r := newClient(t).post("/v1/regression", `{"data": {"rows": []}, "prior": {"default": {"mean": 0, "sd": -1}}}`)
	for field, want := range document().at("components", "responses", "BadRequest", "content", "application/problem+json", "example") {
		assert.EqualValues(t, want, r.at(field))
	}
}

func TestDocumentIsServed(t *testing.T) {
	assert.Equal(t, api.Document, newClient(t).get("/openapi.yaml").ok().body)
}

// requireFits holds JSON to one of the document's schemas.
func requireFits(tb testing.TB, name string, text []byte) {
	tb.Helper()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(tb, err)
	require.NoError(tb, replySchemas()["#/components/schemas/"+name].Validate(value))
}

// Generators of clients name a type for each component, and some write broken code for a reference into one.
func TestReferencesAreToWholeComponents(t *testing.T) {
	assert.Empty(t, regexp.MustCompile(`#/components(/\w+){3,}`).FindAllString(string(api.Document), -1))
}
