package test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readDocument(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../" + path)
	require.NoError(t, err)
	return string(text)
}

func TestTheREADMEShowsARealReply(t *testing.T) {
	readme := readDocument(t, "README.md")
	request := regexp.MustCompile(`(?s)<<'EOF'\n(.*?)\nEOF`).FindStringSubmatch(readme)[1]
	r := newClient(t).post("/v1/regression", request).ok()
	_, reply, _ := strings.Cut(readme, "```jsonc")
	shown := regexp.MustCompile(`"(\S+)": +\{"mean": (\S+), "sd"`).FindAllStringSubmatch(reply, -1)
	require.NotEmpty(t, shown)
	for _, parameter := range shown {
		assert.Equal(t, parameter[2], strconv.FormatFloat(r.number("parameters", parameter[1], "mean"), 'f', 3, 64))
	}
}

func TestTheManualsRequestsWork(t *testing.T) {
	c := newClient(t)
	requests := regexp.MustCompile("(?s)```json\n(.*?)```").FindAllStringSubmatch(readDocument(t, "docs/models.md"), -1)
	require.NotEmpty(t, requests)
	for _, request := range requests {
		route := "/v1/normal"
		if strings.Contains(request[1], `"formula"`) {
			route = "/v1/regression"
		}
		assert.Empty(t, c.post(route, request[1]).ok().at("warnings"))
		assert.NotEmpty(t, c.post(route+"/draws", request[1]).draws().columns["sigma"])
	}
}
