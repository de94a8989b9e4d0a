package test

import (
	"os"
	"os/exec"
	"path/filepath"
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

// The manual's commands are run by a real shell and curl, in order, beside a sales file. A file's format is told from its content, so one text serves under both names.
func TestTheManualsCommandsWork(t *testing.T) {
	program(t, "curl")
	c, folder := newClient(t), t.TempDir()
	for _, name := range []string{"sales.csv", "sales.parquet"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte("q,p,store\n9,2,a\n7,3,a\n6,4,b\n8,2,b\n5,5,c\n7,2,c\n4,6,d\n9,1,d\n"), 0o600))
	}
	commands := regexp.MustCompile("(?s)```sh\n((?:cat|curl) .*?)```|`(curl [^`]*8080[^`]*)`")
	address := regexp.MustCompile(`(http://)?(localhost|127\.0\.0\.1):8080`)
	for _, page := range []string{"README.md", "docs/data.md", "docs/plots.md", "docs/results.md"} {
		found := commands.FindAllStringSubmatch(readDocument(t, page), -1)
		require.NotEmpty(t, found, page)
		for _, command := range found {
			script := `curl() { command curl --silent --fail-with-body --noproxy '*' "$@"; }` + "\n" + address.ReplaceAllString(command[1]+command[2], c.url)
			shell := exec.CommandContext(t.Context(), "sh", "-ec", strings.Replace(script, `"draws": 1000000`, `"draws": 1000`, 1))
			shell.Dir = folder
			output, err := shell.CombinedOutput()
			require.NoError(t, err, "%s: %s\n%s", page, script, output)
		}
	}
}
