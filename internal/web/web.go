// Package web holds the playground and the API's page, with all that they load.
package web

import (
	"compress/gzip"
	"embed"
	"encoding/json"
	"io"
	"sync"

	swagger "github.com/swaggest/swgui/v5/static"

	"credence/examples"
)

// Policy is the pages' Content-Security-Policy: nothing inline, and nothing from elsewhere.
// Plots are blobs, and Swagger UI's icons are data URLs.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src blob: data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// File is a page, or something that a page loads.
type File struct {
	MediaType string
	Read      func() ([]byte, error)
}

const (
	html   = "text/html; charset=utf-8"
	script = "text/javascript; charset=utf-8"
	style  = "text/css; charset=utf-8"
)

// The pages. Their links are relative, so they work under a gateway's prefix.
var (
	Playground = File{html, own("playground.html")}
	Docs       = File{html, own("docs.html")}
)

// Assets are what the pages load from assets/, by name.
var Assets = map[string]File{
	"playground.js":  {script, own("playground.js")},
	"request.js":     {script, own("request.js")},
	"results.js":     {script, own("results.js")},
	"dom.js":         {script, own("dom.js")},
	"playground.css": {style, own("playground.css")},
	"examples.json":  {"application/json", sync.OnceValues(listExamples)},
	"docs.js":        {script, own("docs.js")},
	"swagger-ui.js":  {script, fromSwagger("swagger-ui-bundle.js.gz")},
	"swagger-ui.css": {style, fromSwagger("swagger-ui.css.gz")},
}

//go:embed static
var static embed.FS

func own(name string) func() ([]byte, error) {
	return func() ([]byte, error) { return static.ReadFile("static/" + name) }
}

func fromSwagger(name string) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) {
		packed, err := swagger.FS.Open(name)
		if err != nil {
			return nil, err
		}
		text, err := gzip.NewReader(packed)
		if err != nil {
			return nil, err
		}
		return io.ReadAll(text)
	})
}

func listExamples() ([]byte, error) {
	all, err := examples.All()
	if err != nil {
		return nil, err
	}
	return json.Marshal(all)
}
