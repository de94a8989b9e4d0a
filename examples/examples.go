// Package examples holds the worked examples, for the playground.
package examples

import (
	"embed"
	"encoding/json"
	"regexp"
	"strings"
)

//go:embed *.json
var requests embed.FS

//go:embed README.md
var readme string

// Example is a request and the question that it answers.
type Example struct {
	Name     string          `json:"name"`
	Title    string          `json:"title"`
	Question string          `json:"question"`
	Request  json.RawMessage `json:"request"`
}

// section matches a heading that links to a request, and the paragraph under it.
var section = regexp.MustCompile(`(?s)\n## \[([^\]]+)\]\(([\w-]+)\.json\)\n\n(.+?)\n\n`)

// All returns the examples that are one request each, in the README's order.
func All() ([]Example, error) {
	var all []Example
	for _, found := range section.FindAllStringSubmatch(readme, -1) {
		request, err := requests.ReadFile(found[2] + ".json")
		if err != nil {
			return nil, err
		}
		all = append(all, Example{Name: found[2], Title: found[1], Question: strings.ReplaceAll(found[3], "\n", " "), Request: request})
	}
	return all, nil
}
