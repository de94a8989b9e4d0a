package test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"image/png"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

// picture is an SVG plot, whose y runs upwards.
type picture struct {
	t     testing.TB
	Texts []struct {
		X    float64 `xml:"x,attr"`
		Text string  `xml:",chardata"`
	} `xml:"g>text"`
	Paths []struct {
		D     string `xml:"d,attr"`
		Style string `xml:"style,attr"`
	} `xml:"g>path"`
}

func (r *reply) picture() *picture {
	r.t.Helper()
	require.Equal(r.t, "image/svg+xml", r.ok().mediaType)
	require.NotRegexp(r.t, "NaN|Inf", string(r.body))
	p := &picture{t: r.t}
	require.NoError(r.t, xml.Unmarshal(r.body, p))
	return p
}

func (p *picture) words() (words []string) {
	for _, text := range p.Texts {
		words = append(words, text.Text)
	}
	return words
}

type outline struct{ x, y []float64 }

// outlines returns the paths whose style has the given text, with the legend's first.
func (p *picture) outlines(style string) (found []outline) {
	for _, path := range p.Paths {
		if !strings.Contains(path.Style, style) {
			continue
		}
		var o outline
		for _, point := range regexp.MustCompile(`[ML]([-\d.e]+),([-\d.e]+)`).FindAllStringSubmatch(path.D, -1) {
			x, _ := strconv.ParseFloat(point[1], 64)
			y, _ := strconv.ParseFloat(point[2], 64)
			o = outline{append(o.x, x), append(o.y, y)}
		}
		found = append(found, o)
	}
	return found
}

const (
	blueLine, priorLine    = "stroke:#1D5FB8", "stroke:#D55E00"
	innerBand, outerBand   = "fill:#9DBFEA", "fill:#DFEAF8"
	dataPoint, plottedData = "fill-opacity", `"data": {"columns": {"x": [1, 2, 3, 4, 5, 6], "y": [2.9, 5.4, 6.6, 9.5, 10.7, 13.1], "g": ["a", "b", "a", "b", "a", "a"]}}`
	// SVG coordinates have five digits, so a ratio of lengths of 10 points or more is good to this.
	drawnPrecision = 2e-3
)

func TestIntervalsAreDrawnWhereTheSummaryPutsThem(t *testing.T) {
	c, request := newClient(t), `{`+plottedData+`, "formula": "y ~ x"}`
	summary, p := c.post("/v1/regression", request).ok(), c.post("/v1/regression/plot", request).picture()
	lines := p.outlines(blueLine)[1:]
	require.Len(t, lines, 3)
	end := func(name, quantile string) float64 { return summary.number("parameters", name, "quantiles", quantile) }
	origin, length := end("Intercept", "0.025"), end("Intercept", "0.975")-end("Intercept", "0.025")
	for i, name := range []string{"Intercept", "x", "sigma"} {
		assert.Contains(t, p.words(), name)
		for j, quantile := range []string{"0.025", "0.975"} {
			assert.InDelta(t, (end(name, quantile)-origin)/length, (lines[i].x[j]-lines[0].x[0])/(lines[0].x[1]-lines[0].x[0]), drawnPrecision)
		}
	}
}

func TestThePriorIsDrawnToThePosteriorsScale(t *testing.T) {
	c := newClient(t)
	for prior, sd := range map[string]float64{
		`"x": {"mean": 2, "sd": 0.3}`: 0.3,
		`"Intercept": {"mean": 1, "sd": 0.3}, "x - Intercept": {"mean": 1, "sd": 0.4}`: 0.5,
		`"x": {"mean": 2, "sd": 0.3}, "2*x": {"mean": 4, "sd": 0.8}`:                   0.24,
		`"x - Intercept": {"mean": 1, "sd": 0.4}`:                                      math.Inf(1),
	} {
		request := `{` + plottedData + `, "formula": "y ~ x", "noise": {"sd": 1}, "select": ["x"], "prior": {"coefficients": {` + prior + `}}}`
		p := c.post("/v1/regression/plot?kind=densities", request).picture()
		if math.IsInf(sd, 1) {
			assert.Empty(t, p.outlines(priorLine))
			continue
		}
		floor := p.outlines(outerBand)[0].y[0]
		peak := func(style string) float64 { return slices.Max(p.outlines(style)[1].y) - floor }
		assert.InDelta(t, c.post("/v1/regression", request).number("parameters", "x", "sd")/sd, peak(priorLine)/peak(blueLine), drawnPrecision, prior)
	}
}

func TestTracesHaveALineForEachChain(t *testing.T) {
	c, request := newClient(t), `{"data": {"y": [1, 2, 4, 3, 5]}, "select": ["mu"], "sampling": {"draws": 60, "chains": 2, "seed": 1}}`
	lines, mu := c.post("/v1/normal/plot?kind=traces", request).picture().outlines("stroke:#E59E00"), c.post("/v1/normal/draws", request).draws().columns["mu"][30:]
	require.Len(t, lines, 2)
	require.Len(t, lines[1].y, len(mu))
	share := func(values []float64, i int) float64 {
		return (values[i] - slices.Min(values)) / (slices.Max(values) - slices.Min(values))
	}
	for i := range mu {
		assert.InDelta(t, share(mu, i), share(lines[1].y, i), drawnPrecision)
	}
}

func TestTheFitsBandsAreTheClassicalOnes(t *testing.T) {
	c := newClient(t)
	for _, r := range []*reply{
		c.post("/v1/regression/plot?kind=fit", `{`+plottedData+`, "formula": "y ~ x"}`),
		c.upload("/v1/regression/plot?kind=fit", "formula", "y ~ x", "data", "x,y\n1,2.9\n2,5.4\n3,6.6\n4,9.5\n5,10.7\n6,13.1\n"),
	} {
		p := r.picture()
		assert.Len(t, p.outlines(dataPoint), 6)
		height := func(style string) float64 { y := p.outlines(style)[0].y; return y[len(y)-1] - y[0] }
		const leverage, slope, sigma = 1.0/6 + 2.5*2.5/17.5, 34.9 / 17.5, 0.41196
		assert.InDelta(t, math.Sqrt(leverage/(1+leverage)), height(innerBand)/height(outerBand), drawnPrecision)
		median := p.outlines(blueLine)[1].y
		assert.InDelta(t, 2*distuv.StudentsT{Sigma: sigma, Nu: 4}.Quantile(0.975)*math.Sqrt(leverage)/(5*slope), height(innerBand)/(median[len(median)-1]-median[0]), drawnPrecision)
	}
}

func TestAStoredModelsFit(t *testing.T) {
	c := newClient(t)
	for name, formula := range map[string]string{"plain": "y ~ x + g", "logged": "y ~ log(x)"} {
		require.Equal(t, http.StatusCreated, c.call(http.MethodPut, "/v1/models/"+name, strings.NewReader(`{`+plottedData+`, "formula": "`+formula+`"}`)).status)
	}
	assert.Contains(t, c.post("/v1/models/plain/plot?kind=fit", "").picture().words(), "The fit is for g = a.")
	assert.Subset(t, c.post("/v1/models/plain/plot?kind=fit&x=g", "").picture().words(), []string{"The fit is for x = 3.5.", "a", "b"})
	assert.Equal(t, "/predict", c.post("/v1/models/logged/plot?kind=fit", "").refused(422, "invalid_data").at("pointer"))
	assert.Contains(t, c.post("/v1/models/logged/plot?kind=fit", `{"predict": {"columns": {"x": [1, 100]}}}`).picture().words(), "100")
}

func TestPlotsKeepNamesAsTextAndSayWhatTheyOmit(t *testing.T) {
	c, derived := newClient(t), `"<script>&\u0000\n": "mu"`
	for i := range 50 {
		derived += fmt.Sprintf(`, "d%d": "mu + %[1]d"`, i)
	}
	for kind, shown := range map[string]int{"intervals": 40, "densities": 12, "traces": 12} {
		r := c.post("/v1/normal/plot?kind="+kind, `{"data": {"y": [1, 2, 4]}, "sampling": {"draws": 100}, "derived": {`+derived+`}}`)
		assert.NotContains(t, string(r.body), "<script")
		assert.Subset(t, r.picture().words(), []string{`<script>&\x00\n`, fmt.Sprintf("Showing %d of 53 values: choose others with select.", shown)})
	}
}

func TestPlotsOfExtremePosteriors(t *testing.T) {
	c := newClient(t)
	for _, request := range []string{
		`{` + plottedData + `, "formula": "y ~ x", "sampling": {"draws": 1}}`,
		`{` + plottedData + `, "formula": "y ~ 0 + x", "noise": {"sd": 1}, "prior": {"default": {"mean": 0, "sd": 0}}}`,
		`{` + plottedData + `, "formula": "I(y*1e90) ~ I(x*1e-40)"}`,
		`{` + plottedData + `, "formula": "I(y + 1e12) ~ x", "constraints": ["x > 3"]}`,
		`{"data": {"x": [[1, 1], [1, 2], [1, 3]], "y": [1, 3, 4]}}`,
	} {
		for _, kind := range []string{"intervals", "densities", "traces", "fit"} {
			c.post("/v1/regression/plot?kind="+kind, request).picture()
		}
	}
}

func TestPlotFormatsAndRefusals(t *testing.T) {
	c, request := newClient(t), `{`+plottedData+`, "formula": "y ~ x + g"}`
	image, err := png.Decode(bytes.NewReader(c.post("/v1/regression/plot", request, "Accept", "image/png").ok().body))
	require.NoError(t, err)
	assert.Equal(t, 1280, image.Bounds().Dx())
	assert.Contains(t, string(c.post("/v1/regression/plot", request).body), "Arial,Helvetica,sans-serif;")
	assert.Contains(t, c.post("/v1/regression/plot?kind=pie", request).refused(400, "invalid_request").at("detail"), "densities")
	assert.Contains(t, c.post("/v1/regression/plot?kind=fit&x=X", request).refused(400, "invalid_request").at("detail"), "'x'")
	c.post("/v1/normal/plot?kind=fit", `{"data": {"y": [1, 2, 4]}}`).refused(400, "invalid_request")
}

func TestAFitSpansTheDataWhenOneRowIsPredicted(t *testing.T) {
	c, path := newClient(t), "/v1/regression/plot?kind=fit"
	const model = `"data": {"columns": {"y": [1, 3, 2, 5], "x": [1, 2, 3, 4]}}, "formula": "y ~ x", "sampling": {"seed": 1}`
	assert.Equal(t, c.post(path, "{"+model+"}").ok().body, c.post(path, "{"+model+`, "predict": {"rows": [{"x": 2}]}}`).ok().body)
}

func TestPlotsLeaveAnEmForEachLetterThatTheFontLacks(t *testing.T) {
	const em = 10 // of a name in the intervals
	p := newClient(t).post("/v1/normal/plot", `{"data": {"y": [1, 2, 4]}, "derived": {"東": "mu", "東京都": "mu", "`+strings.Repeat("京", 50)+`": "mu"}}`).picture()
	ends := []float64{}
	for _, text := range p.Texts {
		if letters := strings.Count(text.Text, "東") + strings.Count(text.Text, "京") + strings.Count(text.Text, "都"); letters > 0 {
			ends = append(ends, text.X+em*float64(letters+strings.Count(text.Text, "…"))) // An ellipsis is an em wide too.
		}
	}
	require.Len(t, ends, 3)
	assert.InDelta(t, slices.Min(ends), slices.Max(ends), 0.02)
}

func TestAPNGMarksTheLettersThatItsFontLacks(t *testing.T) {
	c := newClient(t)
	named := func(name string) []byte {
		return c.post("/v1/normal/plot?format=png", `{"data": {"y": [1, 2, 4]}, "derived": {"`+name+`": "mu"}}`).ok().body
	}
	assert.False(t, bytes.Equal(named("東"), named("東京")))
}

func TestAPlotGivesAWarningInFull(t *testing.T) {
	c, request := newClient(t), `{`+plottedData+`, "formula": "y ~ x + g", "constraints": ["x < 0"], "sampling": {"seed": 1}}`
	words := c.post("/v1/regression/plot", request).picture().words()
	message := c.post("/v1/regression", request).at("warnings", 0, "message").(string)
	assert.Contains(t, strings.Join(words, " "), message)
}

func TestAFitHoldsAFactorThatIsAlsoAGroupingAtAKnownLevel(t *testing.T) {
	p := newClient(t).post("/v1/regression/plot?kind=fit", `{`+plottedData+`, "formula": "y ~ g + x + (0 + x | g)", "sampling": {"seed": 1}}`).picture()
	assert.Contains(t, strings.Join(p.words(), " "), "The fit is for g = a.")
}
