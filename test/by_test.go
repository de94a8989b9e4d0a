package test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachLevelEqualsItsOwnRequest(t *testing.T) {
	c := newClient(t)
	const rest = `"formula": "y ~ .", "constraints": ["x > 0"], "sampling": {"seed": 4, "draws": 200}`
	answers := c.post("/v1/regression", `{"by": "k", `+rest+`, "predict": {"columns": {"k": [10, 10], "x": [7, 8], "g": ["u", "w"]}},
		"data": {"columns": {"k": [10, 9, 10, 9, 10, 9, 10, 9, 10, 9, 10, 9], "x": [1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6],
		"g": ["u", "u", "w", "v", "u", "u", "w", "v", "u", "v", "u", "v"], "y": [1, 3, 2.5, 2, 2.9, 5, 4.4, 4, 5, 7, 5.5, 6]}}}`).answers()
	require.Len(t, answers, 2)
	assert.Equal(t, []any{"9", "10"}, []any{answers[0].at("id"), answers[1].at("id")})
	assert.Equal(t, c.post("/v1/regression", `{`+rest+`,
		"data": {"columns": {"x": [1, 2, 3, 4, 5, 6], "g": ["u", "v", "u", "v", "v", "v"], "y": [3, 2, 5, 4, 7, 6]}}}`).ok().at(), answers[0].at("response"))
	assert.Equal(t, c.post("/v1/regression", `{`+rest+`, "predict": {"columns": {"x": [7, 8], "g": ["u", "w"]}},
		"data": {"columns": {"x": [1, 2, 3, 4, 5, 6], "g": ["u", "w", "u", "w", "u", "u"], "y": [1, 2.5, 2.9, 4.4, 5, 5.5]}}}`).ok().at(), answers[1].at("response"))
}

func TestALevelFailsAlone(t *testing.T) {
	answers := newClient(t).post("/v1/regression", `{"by": "k", "formula": "y ~ x", "predict": {"rows": [{"x": 1}]}, "data": {"rows": [
		{"k": "a\"", "x": 1, "y": 1}, {"k": "few", "x": 1, "y": 1}, {"k": "gap", "y": 2}, {"k": "a\"", "x": 2, "y": 3},
		{"k": "word", "x": "n/a", "y": 1}, {"k": "a\"", "x": 3, "y": 2}]}}`).answers()
	require.Len(t, answers, 4)
	assert.Equal(t, `a"`, answers[0].at("id"))
	assert.InDelta(t, 1.5, answers[0].number("response", "predictions", 0, "expected", "quantiles", "0.5"), 1e-12)
	assert.Equal(t, "improper_posterior", answers[1].at("response", "code"))
	assert.Equal(t, "/data/rows/2/x", answers[2].at("response", "pointer"))
	assert.Contains(t, answers[2].at("response", "detail"), "in row 3")
	assert.Equal(t, "/data/rows/4/x", answers[3].at("response", "pointer"))
	assert.Contains(t, answers[3].at("response", "detail"), "in row 5")
}

func TestALevelsCheckNamesRowsOfTheWholeTable(t *testing.T) {
	answers := newClient(t).post("/v1/regression", `{"by": "k", "formula": "y ~ 1", "check": {"worst": 1}, "data": {"columns": {
		"k": [1, 2, 1, 2, 1, 2, 1, 2, 1, 2], "y": [1, 5, 2, 6, 30, 5, 1, -40, 2, 7]}}}`).answers()
	require.Len(t, answers, 2)
	for level, row := range []float64{5, 8} {
		assert.InDelta(t, row, answers[level].number("response", "check", "loo", "worst", 0, "row"), 0)
	}
}

func TestFaultsOfNoOneLevel(t *testing.T) {
	c := newClient(t, "--max-predictions=2")
	const data = `"data": {"columns": {"k": ["a", "b", "a"], "gap": ["a", null, "a"], "y": [1, 2, 3]}}`
	for request, pointer := range map[string]string{
		`"by": "kk", "formula": "y ~ 1", ` + data:                                   "/by",
		`"by": "k", "formula": "y ~ z", ` + data:                                    "/formula",
		`"by": "k", ` + data:                                                        "/formula",
		`"by": "gap", "formula": "y ~ 1", ` + data:                                  "/data/columns/gap/1",
		`"by": "k", "formula": "y ~ 1", "predict": {"rows": [{"k": "c"}]}, ` + data: "/predict/rows/0/k",
		`"by": "k", "data": {"x": [[1]], "y": [1]}`:                                 "/by",
	} {
		r := c.post("/v1/regression", `{`+request+`}`)
		assert.Equal(t, []any{http.StatusUnprocessableEntity, pointer}, []any{r.status, r.at("pointer")}, request)
	}
	c.post("/v1/regression", `{"by": "y", "formula": "y ~ 1", `+data+`}`).refused(http.StatusRequestEntityTooLarge, "too_large")
	c.post("/v1/regression/draws", `{"by": "k", "formula": "y ~ 1", `+data+`}`).refused(http.StatusBadRequest, "invalid_request")
}

func TestRowsWithNoLevelAreCounted(t *testing.T) {
	c := newClient(t)
	for _, data := range []string{
		`{"columns": {"k": ["a", null, "a", "", null], "y": [1, 2, 3, 4, 5]}}`,
		`{"moments": {"names": ["y"], "cells": [{"levels": {"k": "a"}, "n": 2, "mean": [2], "covariance": [[2]]}, {"levels": {"k": null}, "n": 3, "mean": [4], "covariance": [[2]]}]}}`,
	} {
		answers := c.post("/v1/regression", `{"by": "k", "missing": "drop", "formula": "y ~ 1", "data": `+data+`}`).answers()
		require.Len(t, answers, 1)
		assert.Equal(t, "rows_without_level", answers[0].at("response", "warnings", 0, "code"))
		assert.Contains(t, answers[0].at("response", "warnings", 0, "message"), "'k' is missing in 3 of the rows")
	}
}

func TestTheManualsModelsByLevel(t *testing.T) {
	request := regexp.MustCompile("```json\n([^`]*\"by\"[^`]*)```").FindStringSubmatch(readDocument(t, "docs/decisions.md"))[1]
	answers := newClient(t).post("/v1/regression", request).answers()
	require.Len(t, answers, 2)
	assert.InDelta(t, -1, answers[0].number("response", "parameters", "log(p)", "mean"), 0.05)
}
