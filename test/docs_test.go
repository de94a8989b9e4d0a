package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
	r := newClient(t).post("/v1/regression?format=text", request).ok()
	assert.Contains(t, readme, "```text\n"+string(r.body)+"```")
}

func TestTheManualsRequestsWork(t *testing.T) {
	c := newClient(t)
	for _, page := range []string{"models", "decisions"} { // The other pages' are run beside the tests of their topics.
		requests := regexp.MustCompile("(?s)```json\n(.*?)```").FindAllStringSubmatch(readDocument(t, "docs/"+page+".md"), -1)
		require.NotEmpty(t, requests)
		for _, request := range requests {
			assert.NotRegexp(t, `(?m)^(warning|error) `, string(c.post(routeOf(request[1])+"?format=text", request[1]).ok().body))
		}
	}
}

func routeOf(request string) string {
	if strings.Contains(request, `"formula"`) {
		return "/v1/regression"
	}
	return "/v1/normal"
}

// The manual's commands are run by a real shell and curl, in order, beside the examples and a sales file. A file's format is told from its content, so one text serves under both names.
func TestTheManualsCommandsWork(t *testing.T) {
	program(t, "curl")
	folder := t.TempDir()
	for _, name := range []string{"sales.csv", "sales.parquet"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte("q,p,store\n9,2,a\n7,3,a\n6,4,b\n8,2,b\n5,5,c\n7,2,c\n4,6,d\n9,1,d\n"), 0o600))
	}
	require.NoError(t, os.CopyFS(folder, os.DirFS("../examples")))
	commands := regexp.MustCompile("(?s)```sh\n((?:cat |curl [^\n]*(?:localhost|127)|model=).*?)```|`(curl [^`]*8080[^`]*)`")
	address := regexp.MustCompile(`(http://)?(localhost|127\.0\.0\.1):8080`)
	for _, page := range []string{"README.md", "docs/data.md", "docs/plots.md", "docs/decisions.md", "docs/stored.md", "examples/README.md"} {
		c := newClient(t)
		found := commands.FindAllStringSubmatch(readDocument(t, page), -1)
		require.NotEmpty(t, found, page)
		for _, command := range found {
			script := `curl() { command curl --silent --fail-with-body --noproxy '*' "$@"; }` + "\n" + address.ReplaceAllString(command[1]+command[2], c.url)
			shell := exec.CommandContext(t.Context(), "sh", "-ec", strings.Replace(script, `"draws": 1000000`, `"draws": 1000`, 1))
			shell.Dir = folder
			output, err := shell.CombinedOutput()
			require.NoError(t, err, "%s: %s\n%s", page, script, output)
			assert.NotRegexp(t, `"status":[45]`, string(output), page) // A batch's failures come under a 200.
		}
	}
}
