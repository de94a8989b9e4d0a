package test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

// drop lets a file fall on the page.
func (p *page) drop(csv string) {
	p.t.Helper()
	p.text(fmt.Sprintf(`(() => {
		const dataTransfer = new DataTransfer();
		dataTransfer.items.add(new File([%q], "dropped.csv"));
		document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
	})()`, csv))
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
	p.do(chromedp.KeyEvent("sesame")) // The token has the focus.
	p.awaitAnswer()

	// The names are awkward for HTML, for a shell and for curl.
	const slope = "<b>it's</b>"
	file := filepath.Join(t.TempDir(), `a "b"; c's.csv`)
	require.NoError(t, os.WriteFile(file, []byte("y,"+slope+"\n1,1\n3,2\n2,3\n5,4\n4,5\n6,6\n"), 0o600))
	p.do(chromedp.SetUploadFiles("#file", []string{file}))
	p.await(`document.querySelector("#preview").textContent.startsWith("y,<b>")`)
	p.write("#formula", "y ~ nothing")
	p.awaitError("#formula", "nothing")
	p.write("#formula", "y ~ . + I(2 * `"+slope+"`)")
	p.awaitError("#formula", "collinear")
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
	p.drop("y\n1\n2\n6\n")
	p.do(chromedp.KeyEvent("y ~ 1")) // The formula has the focus.
	p.awaitAnswer()
	assert.Equal(t, "3.000", p.mean("Intercept"))

	p.drop("y\n1000000.1\n1000000.2\n1000000.3\n1000000.4\n") // The model stays.
	p.awaitAnswer()
	assert.Equal(t, "1000000.25", p.mean("Intercept"))

	name := strings.Repeat("long", 30)
	p.drop("y," + name + "\n1,1\n3,2\n2,3\n5,4\n4,5\n6,6\n")
	p.write("#formula", "y ~ .")
	p.awaitAnswer()
	p.do(chromedp.EmulateViewport(375, 740))
	for _, part := range []string{"td", "#plot img"} {
		assert.Equal(t, "true", p.text(fmt.Sprintf(`document.querySelector(%q).getBoundingClientRect().right <= innerWidth`, part)), part)
	}
}

func TestPlaygroundShowsEachPlotByKeyboard(t *testing.T) {
	long(t)
	p := openPage(t, newClient(t).url)
	p.awaitAnswer()
	p.drop("y,x,g\n1,1,a\n3,2,b\n2,3,a\n5,4,b\n4,5,a\n6,6,b\n")
	p.do(chromedp.KeyEvent("y ~ x + g\t\tx > 0"))
	p.awaitAnswer()
	assert.Contains(t, p.text(`document.querySelector("#summary").textContent`), "the constraints")
	mean := p.mean("x")
	p.do(chromedp.KeyEvent(strings.Repeat("\t", 6))) // past two fields, a button and two tables
	for _, kind := range []string{"densities", "traces", "fit"} {
		p.do(chromedp.KeyEvent(kb.ArrowRight))
		p.awaitAnswer()
		assert.Contains(t, p.text(`document.querySelector("#plot img").alt`), kind)
		p.photograph(kind)
	}
	assert.Equal(t, mean, p.mean("x"), "another plot must not draw the table afresh")
	p.do(chromedp.KeyEvent("\tG" + kb.Enter))
	p.await(`document.querySelector("#plot").textContent.includes("did you mean 'g'")`)
	p.do(chromedp.KeyEvent("\t" + kb.Enter))
	assert.Contains(t, p.text(`document.querySelector("#whole").innerText`), `"prior_used"`)
	assert.Empty(t, p.text(`performance.getEntriesByType("resource").map(r => r.name).filter(url => new URL(url).origin !== location.origin)`))
}

func TestPlaygroundShowsAModelForEachLevel(t *testing.T) {
	long(t)
	p := openPage(t, newClient(t).url)
	p.awaitAnswer()
	var rows strings.Builder
	for level := range 600 {
		fmt.Fprintf(&rows, "1,g%d\n2,g%[1]d\n6,g%[1]d\n5,g%[1]d\n", level)
	}
	p.drop("y,g\n7,<b>\n" + rows.String())
	p.write("#rest", `{"by": "g"}`)
	p.write("#formula", "y ~ 1")
	p.await(`document.querySelector("#results:not(.stale) h3")`)
	assert.Regexp(t, `^Showing 50 of 601 models.\s+<b>\s+.*prior`, p.text(`document.querySelector("#summary").innerText`))
	assert.Equal(t, "3.500", p.mean("Intercept"))
	assert.Equal(t, "false", p.text(`document.querySelector("#kinds").checkVisibility()`))

	p.write("#rest", `{"sampling": {"draws": 100}}`)
	p.write("#formula", "y ~ (1 | g)")
	p.awaitAnswer()
	assert.Contains(t, p.text(`document.querySelector("#summary").innerText`), "Showing 500 of 605 rows.")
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
