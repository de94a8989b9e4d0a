package test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"mime/multipart"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// form returns a multipart body, of parts as names and contents in turn, and its Content-Type.
func form(tb testing.TB, parts ...string) (body, contentType string) {
	tb.Helper()
	var b strings.Builder
	w := multipart.NewWriter(&b)
	for i := 0; i < len(parts); i += 2 {
		require.NoError(tb, w.WriteField(parts[i], parts[i+1]))
	}
	require.NoError(tb, w.Close())
	return b.String(), w.FormDataContentType()
}

func (c *client) upload(path string, parts ...string) *reply {
	c.t.Helper()
	body, contentType := form(c.t, parts...)
	return c.post(path, body, "Content-Type", contentType)
}

func gzipped(tb testing.TB, text string) string {
	tb.Helper()
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := io.WriteString(w, text)
	require.NoError(tb, errors.Join(err, w.Close()))
	return b.String()
}

// salesFile returns one table as CSV and as JSON data. The lowest store comes only in the last tenth, and y is missing
// from the second tenth to the sixth. Long notes make a few rows fill many chunks.
func salesFile(rows int) (file, data string) {
	random := rand.New(rand.NewPCG(1, 2))
	lines, objects := []string{"y,x,w,store,note"}, []string{}
	for i := range rows {
		x, w, store := random.NormFloat64(), 1+random.IntN(3), 8+i%4
		if 10*i >= 9*rows {
			store = 7
		}
		y := fmt.Sprint(2*x + float64(store) + random.NormFloat64())
		if 10*i >= rows && 10*i < 6*rows {
			y = "null"
		}
		lines = append(lines, fmt.Sprintf("%s,%v,%d,%d,%s", y, x, w, store, strings.Repeat("z", 1000)))
		objects = append(objects, fmt.Sprintf(`{"y": %s, "x": %v, "w": %d, "store": %d}`, y, x, w, store))
	}
	return strings.Join(lines, "\n"), `"data": {"rows": [` + strings.Join(objects, ",") + `]}`
}

func TestAFileFitsAsItsRowsDo(t *testing.T) {
	c := newClient(t)
	file, data := salesFile(6000)
	for _, fields := range []string{
		`"formula": "y ~ x * factor(store)", "noise": {"weights": "w"}`,
		`"formula": "y ~ x + (1 | store)", "noise": {"sd": "w"}`,
	} {
		fields += `, "missing": "drop", "sampling": {"seed": 1}`
		want := c.post("/v1/regression", "{"+fields+","+data+"}").ok()
		got := c.upload("/v1/regression", "request", "{"+fields+"}", "data", file).ok()
		assert.Equal(t, []any{3000.0, 3000.0}, []any{got.at("n"), got.at("dropped")})
		for name := range want.at("parameters").(map[string]any) {
			mean := want.number("parameters", name, "mean") // The two differ only in the order of their rounding.
			assert.InDelta(t, mean, got.number("parameters", name, "mean"), 1e-9*(1+math.Abs(mean)), name)
		}
	}
}

func TestAFilesDrawsDependOnNeitherCoresNorPackaging(t *testing.T) {
	c := newClient(t)
	file, _ := salesFile(6000)
	const route, request = "/v1/regression/draws", `{"formula": "y ~ x + factor(store)", "missing": "drop", "sampling": {"seed": 1, "draws": 8}}`
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := c.upload(route, "request", request, "data", file).draws()
	runtime.GOMAXPROCS(5)
	assert.Equal(t, want, c.upload(route, "request", request, "data", file).draws())
	assert.Equal(t, want, c.upload(route, "data", file, "request", request).draws())
	assert.Equal(t, want, c.upload(route, "data", gzipped(t, file), "request", request).draws())
	body, contentType := form(t, "request", request, "data", file)
	assert.Equal(t, want, c.post(route, gzipped(t, body), "Content-Type", contentType, "Content-Encoding", "gzip").draws())
}

func TestModelsThatKeepAFilesRows(t *testing.T) {
	c := newClient(t)
	const file = "y,x,g\n1,1,a\n3,2,a\n2,3,a\n6,4,a\n2,1,b\n1,2,b\n5,3,b\n4,4,b\n"
	const data = `"data": {"columns": {"y": [1, 3, 2, 6, 2, 1, 5, 4], "x": [1, 2, 3, 4, 1, 2, 3, 4], "g": ["a", "a", "a", "a", "b", "b", "b", "b"]}}`
	identity := strings.Repeat("[0,0,0,0,0,0,0,0],", 8)
	for i := range 8 {
		identity = identity[:20*i+1] + "1" + identity[20*i+2:]
	}
	for _, fields := range []string{
		`"formula": "y ~ x", "noise": {"relative_covariance": [` + strings.TrimSuffix(identity, ",") + `]}`,
		`"formula": "y ~ .", "by": "g"`,
	} {
		fields += `, "sampling": {"seed": 1}`
		want := c.post("/v1/regression", "{"+fields+","+data+"}").ok()
		assert.Equal(t, string(want.body), string(c.upload("/v1/regression", "data", file, "request", "{"+fields+"}").body))
	}
	const checked = `"formula": "y ~ x", "check": {}, "sampling": {"seed": 1}`
	want, got := c.post("/v1/regression", "{"+checked+","+data+"}").ok(), c.upload("/v1/regression", "request", "{"+checked+"}", "data", file).ok()
	assert.Equal(t, want.at("check", "r2"), got.at("check", "r2"))
	assert.Equal(t, want.number("check", "loo", "worst", 0, "row")+1, got.at("check", "loo", "worst", 0, "row"), "the header is row 1")
}

func TestAFilesErrorsGiveTheEarliestRow(t *testing.T) {
	c := newClient(t)
	rows := strings.Repeat("1,2,"+strings.Repeat("z", 1000)+"\n", 2000)
	for fault, detail := range map[string]string{
		"1,two,": "column 'x' has 'two' among its numbers, in row 2002",
		"1,,":    "'x' is missing in row 2002",
		"1,0,":   "in row 2002, 'log(x)' has no finite value",
		"1,2":    "row 2002 has 2 cells",
	} {
		r := c.upload("/v1/regression", "formula", "y ~ log(x)", "data", "y,x,note\n"+strings.Repeat(rows+fault+"\n", 3))
		assert.Contains(t, r.refused(http.StatusUnprocessableEntity, "invalid_data").at("detail"), detail)
	}
	r := c.upload("/v1/regression", "request", `{"formula": "y ~ x", "missing": "drop"}`, "data", "y,x\n1,\n,2\n")
	assert.Contains(t, r.refused(http.StatusUnprocessableEntity, "invalid_data").at("detail"), "all 2 rows are dropped")
}

func TestMalformedUploads(t *testing.T) {
	c := newClient(t)
	const file = "y\n1\n2\n4\n"
	for detail, parts := range map[string][]string{
		"no model":            {"data", file},
		"no file":             {"formula", "y ~ 1"},
		"two files":           {"formula", "y ~ 1", "data", file, "data", file},
		"its model twice":     {"formula", "y ~ 1", "data", file, "request", `{"missing": "drop"}`},
		"unknown part 'file'": {"file", file, "formula", "y ~ 1"},
		"no field 'data'":     {"request", `{"formula": "y ~ 1", "data": {"columns": {"y": [1]}}}`, "data", file},
	} {
		assert.Contains(t, c.upload("/v1/regression", parts...).refused(http.StatusBadRequest, "invalid_request").at("detail"), detail)
	}
	body, contentType := form(t, "formula", "y ~ 1", "data", file)
	assert.InDelta(t, 7.0/3, c.post("/v1/regression", body, "Content-Type", contentType).ok().number("parameters", "Intercept", "mean"), 1e-14)
	cut := body[:strings.Index(body, file)+len(file)]
	c.post("/v1/regression", cut, "Content-Type", contentType).refused(http.StatusBadRequest, "invalid_request")
	c.post("/v1/regression", body, "Content-Type", "multipart/form-data").refused(http.StatusBadRequest, "invalid_request")
	c.post("/v1/normal", body, "Content-Type", contentType).refused(http.StatusUnsupportedMediaType, "unsupported_media_type")
}

func TestGzippedJSON(t *testing.T) {
	c := newClient(t, "--max-json-bytes=1000")
	const request = `{"data": {"y": [1, 2, 6]}}`
	post := func(body string) *reply { return c.post("/v1/normal", body, "Content-Encoding", "gzip") }
	assert.InDelta(t, 3, post(gzipped(t, request)).ok().number("parameters", "mu", "mean"), 1e-14)
	post(request).refused(http.StatusBadRequest, "invalid_request")
	post(gzipped(t, request+strings.Repeat(" ", 1000))).refused(http.StatusRequestEntityTooLarge, "too_large")
}

func TestUploadLimits(t *testing.T) {
	file, _ := salesFile(10)
	for _, flag := range []string{"--max-upload-bytes=100", "--max-decoded-bytes=1000"} {
		r := newClient(t, flag).upload("/v1/regression", "formula", "x ~ 1", "data", gzipped(t, file))
		setting, _, _ := strings.Cut(flag, "=")
		assert.Contains(t, r.refused(http.StatusRequestEntityTooLarge, "too_large").at("detail"), setting)
	}
}

func TestSimilarLevelsAreWarnedOf(t *testing.T) {
	r := newClient(t).upload("/v1/regression", "formula", "y ~ g", "data", "y,g\n1,North\n2,North\n4,north\n3,South\n7,South\n").ok()
	assert.Equal(t, "similar_levels", r.at("warnings", 0, "code"))
	assert.Contains(t, r.at("warnings", 0, "message"), "'North' and 'north'")
}
