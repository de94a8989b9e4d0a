package test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/examples"
)

// page is a tab of Chromium.
type page struct {
	t   *testing.T
	tab context.Context
}

func openPage(t *testing.T, url string) *page {
	t.Helper()
	// chromedp turns the sandbox off for root alone.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program(t, "chromium")), chromedp.Flag("disable-component-update", true))
	deadline, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	browser, cancel := chromedp.NewExecAllocator(deadline, options...)
	t.Cleanup(cancel)
	tab, cancel := chromedp.NewContext(browser)
	t.Cleanup(cancel)
	p := &page{t, tab}
	p.do(chromedp.EmulateViewport(1280, 860), chromedp.Navigate(url))
	return p
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.tab, steps...))
}

// text returns a script's value as a string.
func (p *page) text(script string) string {
	p.t.Helper()
	value, err := chromedp.Run(p.tab, chromedp.Evaluate[string]("String("+script+")"))
	require.NoError(p.t, err)
	return value
}

func (p *page) await(condition string) {
	p.t.Helper()
	if _, err := chromedp.Run(p.tab, chromedp.Poll[bool]("Boolean("+condition+")")); err != nil {
		require.NoError(p.t, err, "waiting for %s in:\n%s", condition, p.text("document.body.innerText"))
	}
}

// awaitAnswer waits until the table and the plot are those of the form as it is.
func (p *page) awaitAnswer() {
	p.t.Helper()
	p.await(`document.querySelector("#results:not(.stale) #plot img")?.naturalWidth`)
}

func (p *page) awaitError(field, words string) {
	p.t.Helper()
	p.await(fmt.Sprintf(`document.querySelector(%q)?.textContent.includes(%q)`, field+"[aria-invalid] ~ #error", words))
}

// write types over what a field holds.
func (p *page) write(field, text string) {
	p.t.Helper()
	p.text(fmt.Sprintf(`document.querySelector(%q).select()`, field))
	p.do(chromedp.KeyEvent(text))
}

func (p *page) mean(name string) string {
	p.t.Helper()
	return p.text(fmt.Sprintf(`[...document.querySelectorAll("tbody th")].find(th => th.textContent === %q)?.nextSibling.textContent`, name))
}

// photograph saves the page, if CREDENCE_TEST_SCREENSHOTS names a folder.
func (p *page) photograph(name string) {
	p.t.Helper()
	if folder := os.Getenv("CREDENCE_TEST_SCREENSHOTS"); folder != "" {
		picture, err := chromedp.Run(p.tab, chromedp.FullScreenshot(100))
		require.NoError(p.t, err)
		require.NoError(p.t, os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600))
	}
}

func TestPlaygroundShowsEveryExample(t *testing.T) {
	long(t)
	p := openPage(t, newClient(t).url)
	p.awaitAnswer()
	assert.Equal(t, "3.544", p.mean("speed"))
	p.do(chromedp.Click("[value=fit]"))
	p.awaitAnswer()
	p.photograph("wide")
	p.do(chromedp.Click("[value=intervals]"))

	all, err := examples.All()
	require.NoError(t, err)
	for _, example := range all[1:] {
		p.do(chromedp.Focus("#example"), chromedp.KeyEvent(kb.ArrowDown))
		p.awaitAnswer()
		assert.Equal(t, example.Question, p.text(`document.querySelector("#question").textContent`))
		p.photograph(example.Name)
	}

	p.do(chromedp.EmulateViewport(360, 740))
	assert.Equal(t, "true", p.text(`document.documentElement.scrollWidth <= innerWidth`))
	p.photograph("narrow")
}

func TestPlaygroundFitsAnUploadBehindAToken(t *testing.T) {
	long(t)
	p := openPage(t, newClient(t, "--tokens=sesame").url)
	p.awaitError("#token", "needs a token")
	p.write("#token", "sesame")
	p.awaitAnswer()

	// The names are awkward for HTML, for a shell and for curl.
	const slope = "<b>it's</b>"
	file := filepath.Join(t.TempDir(), `a "b"; c's.csv`)
	require.NoError(t, os.WriteFile(file, []byte("y,"+slope+"\n1,1\n3,2\n2,3\n5,4\n4,5\n6,6\n"), 0o600))
	p.do(chromedp.SetUploadFiles("#file", []string{file}))
	p.await(`document.querySelector("#preview").textContent.startsWith("y,<b>")`)
	p.write("#formula", "y ~ nothing")
	p.awaitError("#formula", "nothing")
	p.write("#formula", "y ~ .")
	p.awaitAnswer()
	assert.Equal(t, "0.8857", p.mean(slope)) // Sxy / Sxx = 15.5 / 17.5
	assert.Equal(t, "null", p.text(`document.querySelector("b, #error")`))

	p.write("#constraints", "Intercpt = 0")
	p.awaitError("#constraints", "Intercpt")
	p.photograph("error")
	p.write("#constraints", "Intercept = 0")
	p.awaitAnswer()
	assert.Equal(t, "0.9780", p.mean(slope)) // Σxy / Σx² = 89 / 91

	p.do(chromedp.Click("#copy"))
	shell := exec.CommandContext(t.Context(), "sh", "-c", p.text(`document.querySelector("#curl").textContent`))
	assert.NotContains(t, shell.String(), "sesame")
	p.do(chromedp.Click("#add-prior"), chromedp.KeyEvent("`"+slope+"`\t2\t-1"))
	p.awaitError(".prior input", "sd")
	p.write(".prior input:nth-child(3)", "0")
	p.awaitAnswer()
	assert.Equal(t, "2.000", p.mean(slope))

	p.write("#rest", "{")
	p.awaitError("#rest", "JSON")

	program(t, "curl")
	shell.Dir, shell.Env = filepath.Dir(file), append(os.Environ(), "TOKEN=sesame")
	output, err := shell.Output()
	require.NoError(t, err)
	require.True(t, json.Valid(output), "%s", output)
	assert.InDelta(t, 89.0/91, (&reply{t: t, body: output}).number("parameters", slope, "mean"), 1e-12)
}

func TestPlaygroundTakesADroppedFile(t *testing.T) {
	long(t)
	p := openPage(t, newClient(t).url)
	p.awaitAnswer()
	p.text(`(() => {
		const dataTransfer = new DataTransfer();
		dataTransfer.items.add(new File(["y\n1\n2\n6\n"], "three.csv"));
		document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
	})()`)
	p.do(chromedp.KeyEvent("y ~ 1")) // The formula has the focus.
	p.awaitAnswer()
	assert.Equal(t, "3.000", p.mean("Intercept"))
}

func TestDocsPageListsTheRoutes(t *testing.T) {
	long(t)
	c := newClient(t)
	p := openPage(t, c.url+"/docs")
	p.await(`document.querySelector('[data-path="/v1/regression"]')`)
	p.await(`document.querySelector(".servers select")?.value === location.origin`)
	p.photograph("docs")
}

func TestPagesHaveAStrictPolicy(t *testing.T) {
	c := newClient(t)
	for _, path := range []string{"/", "/docs"} {
		policy := c.get(path).ok().header.Get("Content-Security-Policy")
		assert.Contains(t, policy, "default-src 'none'")
		assert.NotContains(t, policy, "unsafe")
	}
	c.get("/assets/absent.js").refused(http.StatusNotFound, "not_found")
}
