package test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	theModel  = "/v1/models/m"
	adding    = theModel + "/observations"
	asking    = theModel + "/summary"
	oneSample = `{"formula": "y ~ 1"}`
	threeRows = `{"data": {"columns": {"y": [1, 2, 6]}}}`
)

func (c *client) count() float64 {
	c.t.Helper()
	return c.get(theModel).ok().number("n")
}

func TestTheDocumentedLifeOfAModel(t *testing.T) {
	onEachStore(t, func(t *testing.T, store location) {
		c := store.client(t)
		example := func(step, method string) any {
			return document().at("paths", "/v1/models/{name}"+step, method, "requestBody", "content", "application/json")["example"]
		}
		c.put(theModel, example("", "put")).created()
		for _, step := range []string{"/choose", "/observations", "/summary", "/draws"} {
			c.post(theModel+step, example(step, "post")).ok()
		}
		assert.InDelta(t, 2, c.post(asking, "").ok().number("n"), 0, "a query needs no body")
		assert.Equal(t, http.StatusNoContent, c.call(http.MethodDelete, theModel, nil).status)
		c.post(asking, "{}").refused(http.StatusNotFound, "not_found")

		steps := regexp.MustCompile(`(?s)curl (-X PUT )?[^']*?:8080(/v1/models/\S+)[^']*?-d '(.*?)'`).FindAllStringSubmatch(readDocument(t, "docs/stored.md"), -1)
		require.Len(t, steps, 4)
		c.put(steps[0][2], steps[0][3]).created()
		for _, step := range steps[1:] {
			c.post(step[2], step[3]).ok()
		}
	})
}

func TestPutKeepsOrRefuses(t *testing.T) {
	onEachStore(t, func(t *testing.T, store location) {
		c := store.client(t)
		const withData, other = `{"formula": "y ~ 1", "data": {"columns": {"y": [1, 2]}}}`, `{"formula": "y ~ 1", "constraints": ["Intercept >= 0"]}`
		c.put(theModel, withData, "If-Match", "*").refused(http.StatusPreconditionFailed, "precondition_failed")
		first := c.put(theModel, withData, "If-None-Match", "*").created().header.Get("ETag")
		tag := c.post(adding, threeRows, "Idempotency-Key", "k").ok().header.Get("ETag")
		for _, same := range []string{withData, oneSample, `{"missing": "error", "formula": "y ~ 1", "quantiles": [0.5]}`} {
			r := c.put(theModel, same, "If-Match", `"other", W/`+tag).ok()
			assert.InDelta(t, 5, r.number("n"), 0)
			assert.Equal(t, tag, r.header.Get("ETag"))
		}
		c.put(theModel, oneSample, "If-None-Match", "*").refused(http.StatusPreconditionFailed, "precondition_failed")
		c.put(theModel+"?reset=true", other, "If-Match", first).refused(http.StatusPreconditionFailed, "precondition_failed")
		c.call(http.MethodDelete, theModel, nil, "If-Match", first).refused(http.StatusPreconditionFailed, "precondition_failed")
		c.put(theModel, other).refused(http.StatusConflict, "conflict")
		c.put(theModel, strings.Replace(withData, "2", "3", 1)).refused(http.StatusConflict, "conflict")
		c.put(theModel+"?keep_data=true", `{"formula": "y ~ x"}`).refused(http.StatusConflict, "conflict")

		c.put(theModel+"?keep_data=true", other).ok()
		assert.InDelta(t, 5, c.post(asking, "{}").ok().number("n"), 0)
		assert.Less(t, c.post(asking, "{}").number("constraints", "probability"), 1.0)
		assert.Zero(t, c.put(theModel+"?reset=true", other).ok().number("n"))
		assert.Equal(t, false, c.post(adding, threeRows, "Idempotency-Key", "k").ok().at("replayed"), "keys go with the data")
	})
}

func TestFaultyDefinitionsAreRefusedAtOnce(t *testing.T) {
	c := newClient(t)
	for fields, pointer := range map[string]string{
		`"formula": "y ~ (x"`:    "/formula",
		`"formula": "y ~ . + ("`: "/formula",
		`"formula": "y ~ arm + price", "prior": {"coefficients": {"arm[b]": {"mean": 0, "sd": 1}, "pirce": {"mean": 0, "sd": 1}}}`: "/prior/coefficients/pirce",
		`"formula": "y ~ arm + price", "constraints": ["arm[b] > 0", "pirce < 0"]`:                                                 "/constraints/1",
		`"formula": "y ~ arm", "levels": {"amr": ["a"]}`:                                                                           "/levels/amr",
		`"formula": "y ~ arm", "levels": {"": ["a"]}`:                                                                              "/levels/",
		`"formula": "y ~ arm", "levels": {"y": [0, 1]}`:                                                                            "/levels/y",
		`"formula": "y ~ log(x)", "levels": {"x": [1, 2]}`:                                                                         "/levels/x",
		`"formula": "y ~ .", "levels": {"amr": ["a"]}, "data": {"rows": [{"y": 1, "arm": "a"}]}`:                                   "/levels/amr",
		`"formula": "y ~ arm", "levels": {"arm": [1, "1"]}`:                                                                        "/levels/arm",
		`"formula": "y ~ 1", "noise": {"covariance": [[1]]}`:                                                                       "/noise",
	} {
		r := c.put(theModel, "{"+fields+"}")
		assert.Equal(t, http.StatusUnprocessableEntity, r.status, fields)
		assert.Equal(t, pointer, r.at("pointer"), fields)
	}
	c.put("/v1/models/a%20b", oneSample).refused(http.StatusBadRequest, "invalid_request")
	assert.Empty(t, c.get("/v1/models").ok().at("models"))
}

func TestAKeyCountsOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, store location) {
		replicas := []*client{store.client(t), store.client(t)}
		c := replicas[0]
		c.put(theModel, oneSample).created()
		var callers sync.WaitGroup
		for i := range 24 {
			callers.Go(func() {
				assert.Equal(t, http.StatusOK, replicas[i%2].post(adding, threeRows, "Idempotency-Key", fmt.Sprint(i/8)).status)
				assert.Equal(t, http.StatusUnprocessableEntity, replicas[i%2].post(adding, `{"data": {"columns": {"y": [1, null]}}}`).status)
			})
		}
		callers.Wait()
		assert.InDelta(t, 9, c.count(), 0)
		assert.Equal(t, true, c.post(adding, `{ "data":{"columns":{"y":[1.0,2,6e0]}}, "discount": 1}`, "Idempotency-Key", "0").ok().at("replayed"))
		c.post(adding, strings.Replace(threeRows, "6", "7", 1), "Idempotency-Key", "0").refused(http.StatusConflict, "conflict")
		c.post(adding, `{"discount": 0.5, `+threeRows[1:], "Idempotency-Key", "0").refused(http.StatusConflict, "conflict")

		for range 2 { // Each upload has a boundary of its own.
			body, contentType := form(t, "data", "y\n4\n5\n")
			c.call(http.MethodPost, adding, strings.NewReader(body), "Content-Type", contentType, "Idempotency-Key", "file").ok()
		}
		assert.InDelta(t, 11, c.count(), 0)

		store.exec(t, "UPDATE credence_keys SET expires = expires - 7*24*3600 + 600 WHERE id = '0'")
		store.exec(t, "UPDATE credence_keys SET expires = expires - 7*24*3600 - 1 WHERE id = '1'")
		assert.Equal(t, true, c.post(adding, threeRows, "Idempotency-Key", "0").ok().at("replayed"))
		assert.Equal(t, false, c.post(adding, threeRows, "Idempotency-Key", "1").ok().at("replayed"), "a key lasts 7 days")
	})
}

func TestNoReplicaIsStale(t *testing.T) {
	onEachStore(t, func(t *testing.T, store location) {
		writer, reader := store.client(t), store.client(t)
		writer.put(theModel, oneSample).created()
		for i := 1; i <= 3; i++ {
			tag := writer.post(adding, threeRows).ok().header.Get("ETag")
			r := reader.post(asking, "{}").ok()
			assert.InDelta(t, 3*i, r.number("n"), 0)
			assert.Equal(t, tag, r.header.Get("ETag"))
		}
		writer.call(http.MethodDelete, theModel, nil)
		reader.get(theModel).refused(http.StatusNotFound, "not_found")
	})
}

func TestABatchThatWouldSpoilAModelChangesNothing(t *testing.T) {
	onEachStore(t, func(t *testing.T, store location) {
		c := store.client(t, "--max-coefficients=4", "--max-model-bytes=4000")
		tag := c.put(theModel, `{"formula": "y ~ arm + x:z", "data": {"columns": {"y": [1, 2], "arm": ["a", "b"], "x": [1, 2], "z": [3, 4]}}}`).created().header.Get("ETag")
		for columns, code := range map[string]string{
			`"y": [1, 2], "arm": ["c", "d"], "x": [1, 2], "z": [1, 2]`:                   "too_large",
			`"y": [1], "arm": ["` + strings.Repeat("c", 4000) + `"], "x": [1], "z": [1]`: "too_large",
			`"y": [1], "arm": ["a"], "x": [1e99], "z": [1e99]`:                           "invalid_data",
			`"y": [1], "arm": ["a"], "x": ["one"], "z": [1]`:                             "invalid_data",
			`"y": [1], "arm": ["a"], "x": [1]`:                                           "invalid_data",
		} {
			assert.Equal(t, code, c.post(adding, `{"data": {"columns": {`+columns+`}}}`, "Idempotency-Key", "k").at("code"), "%.60s", columns)
		}
		assert.Equal(t, tag, c.get(theModel).header.Get("ETag"))
		assert.Equal(t, false, c.post(adding, `{"data": {"rows": []}}`, "Idempotency-Key", "k").ok().at("replayed"))
	})
}

func TestListingIsPaged(t *testing.T) {
	onEachStore(t, func(t *testing.T, store location) {
		c, names := store.client(t, "--max-models=5"), []string{"B", "a", "a-2", "a.1", "ab"}
		for _, i := range []int{3, 0, 4, 1, 2} {
			c.put("/v1/models/"+names[i], oneSample).created()
		}
		c.put(theModel, oneSample).refused(http.StatusRequestEntityTooLarge, "too_large")
		var listed []string
		for after, more := "", true; more; {
			page := c.get("/v1/models?limit=2&after=" + after).ok().at().(map[string]any)
			for _, entry := range page["models"].([]any) {
				listed = append(listed, entry.(map[string]any)["name"].(string))
			}
			after, more = page["next"].(string)
		}
		assert.Equal(t, names, listed)
		c.get("/v1/models?limit=0").refused(http.StatusBadRequest, "invalid_request")
	})
}

// fixtureModels are those of testdata/format1.db, each made from the whole of its request in two batches.
var fixtureModels = map[string][3]string{
	"groups": {`"formula": "y ~ x * arm", "noise": {"groups": "arm", "weights": "w"}, "missing": "drop", "prior": {"sigma": {"family": "half_normal", "scale": 2}}`,
		`{"columns": {"y": [1, 3, 2, 5, 4, null], "x": [1, 2, 3, 4, 5, 6], "arm": ["b", "b", "b", "b", "b", "b"], "w": [1, 2, 1, 2, 1, 2]}}`,
		`{"columns": {"y": [2, 1, 4, 3], "x": [1, 2, 3, 4], "arm": ["a", "a", "a", "a"], "w": [1, 1, 3, 1]}}`},
	"effects": {`"formula": "y ~ (1 | study)", "noise": {"sd": "se"}, "levels": {"study": [10, 2]}`,
		`{"columns": {"y": [28, 8, -3], "se": [15, 10, 16], "study": [10, 2, 3]}}`, `{"columns": {"y": [7, -1], "se": [11, 9], "study": [2, 4]}}`},
	"stats": {`"prior": {"default": {"mean": 0, "sd": 10}}`,
		`{"stats": {"n": 6, "xtx": [[6, 21], [21, 91]], "xty": [42, 181], "yty": 361}}`, `{"x": [[1, 7], [1, 8]], "y": [14.5, 15]}`},
}

func (c *client) makeFixtureModels() {
	for name, m := range fixtureModels {
		c.put("/v1/models/"+name, `{`+m[0]+`, "data": `+m[1]+`}`).created()
		c.post("/v1/models/"+name+"/observations", `{"data": `+m[2]+`}`, "Idempotency-Key", "second").ok()
	}
}

// assertHasFixtureModels compares a server's models with those that this version makes.
func (c *client) assertHasFixtureModels(t *testing.T) {
	t.Helper()
	fresh := newClient(t)
	fresh.makeFixtureModels()
	for name, m := range fixtureModels {
		path, batch := "/v1/models/"+name, `{"data": `+m[2]+`}`
		assert.Equal(t, true, c.post(path+"/observations", batch, "Idempotency-Key", "second").ok().at("replayed"))
		assert.Equal(t, fresh.get(path).at("dropped"), c.put(path, `{`+m[0]+`, "data": `+m[1]+`}`).ok().at("dropped"))
		for _, server := range []*client{c, fresh} {
			server.post(path+"/observations", batch).ok()
		}
		assertSameFit(t, fresh.post(path+"/summary", seeded).ok().at(), c.post(path+"/summary", seeded).ok().at())
	}
}

const seeded = `{"sampling": {"seed": 1}}`

// Every version must open these files. They are never made again: a new format gets new ones beside them.
func TestFormatOneOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/format1.db")
	require.NoError(t, err)
	store := newSQLite(t)
	require.NoError(t, os.WriteFile(string(store), stored, 0o600))
	store.client(t).assertHasFixtureModels(t)

	c := newClient(t)
	for name := range fixtureModels {
		c.post("/v1/models/"+name+"/import", readDocument(t, "test/testdata/format1-"+name+".json")).created()
	}
	c.assertHasFixtureModels(t)
}

func TestFormatTwoOpens(t *testing.T) {
	c := newClient(t)
	c.post(theModel+"/import", readDocument(t, "test/testdata/format2-offset.json")).created()
	c.post(asking, "{}").refused(http.StatusUnprocessableEntity, "improper_posterior") // Its three rows are 0.1 above their offsets, but for rounding.
	c.post(adding, `{"data": {"rows": [{"y": 5.5, "o": 5}]}}`).ok()
	assert.InDelta(t, (3*0.1+0.5)/4, c.post(asking, "{}").ok().number("parameters", "Intercept", "mean"), 1e-12)
}

func TestAModelMovesWhole(t *testing.T) {
	onEachStore(t, func(t *testing.T, store location) {
		from, to, back := newClient(t), store.client(t), newClient(t)
		from.makeFixtureModels()
		for name := range fixtureModels {
			path := "/v1/models/" + name
			export := string(from.get(path + "/export").ok().body)
			to.post(path+"/import", export).created()
			to.post(path+"/import", export).refused(http.StatusConflict, "conflict")
			to.post(path+"/import?reset=true", export).ok()
			to.post(theModel+"/import", strings.Replace(export, `"format":1`, `"format":3`, 1)).refused(http.StatusUnprocessableEntity, "invalid_data")
			to.post(theModel+"/import", regexp.MustCompile(`"(centres|stats)":"`).ReplaceAllString(export, "${0}AAAA")).refused(http.StatusUnprocessableEntity, "invalid_data")
			assert.Equal(t, export, string(to.get(path+"/export").body))
			assert.Empty(t, to.get(path+"/export?keys=false").ok().at("keys"))
			back.post(path+"/import", export).created()
		}
		store.client(t).assertHasFixtureModels(t)
	})
}

func TestAStoreThatIsDownFailsAloneAndRecovers(t *testing.T) {
	folder := t.TempDir() + "/later"
	c := location(folder + "/models.db").client(t)
	r := c.put(theModel, oneSample).refused(http.StatusServiceUnavailable, "service_unavailable")
	assert.NotEmpty(t, r.header.Get("Retry-After"))
	c.post("/v1/normal", threeValues).ok()
	c.get("/readyz").ok()
	require.NoError(t, os.Mkdir(folder, 0o700))
	c.put(theModel, oneSample).created()
}

func TestANewerStoreIsLeftAlone(t *testing.T) {
	onEachStore(t, func(t *testing.T, store location) {
		running := store.client(t)
		tag := running.put(theModel, oneSample).created().header.Get("ETag")
		for _, change := range [][2]string{
			{"INSERT INTO credence_schema (version) VALUES (99)", "DELETE FROM credence_schema WHERE version = 99"},
			{"UPDATE credence_models SET format = 99, tag = tag || '!'", "UPDATE credence_models SET format = 1, tag = replace(tag, '!', '')"},
		} {
			store.exec(t, change[0])
			for _, c := range []*client{running, store.client(t)} {
				for _, r := range []*reply{c.post(adding, threeRows), c.put(theModel+"?reset=true", oneSample), c.call(http.MethodDelete, theModel, nil)} {
					assert.Contains(t, r.refused(http.StatusServiceUnavailable, "service_unavailable").at("detail"), "newer Credence")
				}
			}
			store.exec(t, change[1])
			assert.Equal(t, tag, running.get(theModel).ok().header.Get("ETag"))
		}
	})
}

// Covariances hold half the digits that rows do, which a replica that reads the model from the store must know too.
func TestStoredMomentsStayAsCoarseAsTheyCame(t *testing.T) {
	store := newSQLite(t)
	writer := store.client(t)
	writer.put(theModel, `{"formula": "y ~ x", "data": {"moments": {"names": ["y", "x"], "cells": [
		{"levels": {"g": "a"}, "n": 9, "mean": [1, 1], "covariance": [[1, 1], [1, 1]]},
		{"levels": {"g": "b"}, "n": 9, "mean": [2.000000001, 2], "covariance": [[1, 1], [1, 1]]}]}}}`).created()
	for _, c := range []*client{writer, store.client(t)} {
		c.post(asking, "{}").refused(http.StatusUnprocessableEntity, "improper_posterior")
	}
}
