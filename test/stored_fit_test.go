package test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type object = map[string]any

func asData(rows []object) string {
	text, _ := json.Marshal(rows) // They hold numbers and strings.
	return `"data": {"rows": ` + string(text) + `}`
}

func TestBatchesEqualOneRequest(t *testing.T) {
	long(t)
	rng := rand.New(rand.NewPCG(1, 2))
	rows := make([]object, 90)
	for i := range rows {
		x, shop := rng.NormFloat64(), rng.IntN(12)
		rows[i] = object{
			"y": 1e3 + x + float64(shop%5) + rng.NormFloat64(), "x": x, "w": 0.5 + rng.Float64(),
			"arm": string(rune('c' - i/30)), "shop": shop, "rater": fmt.Sprint("r", rng.IntN(7)),
		}
	}
	delete(rows[0], "x")
	delete(rows[40], "x")
	onEachStore(t, func(t *testing.T, store location) {
		for _, fields := range []string{
			`"formula": "y ~ x * arm + factor(shop)", "noise": {"weights": "w"}`,
			`"formula": "y ~ . - shop", "prior": {"relative_to_sigma": true, "default": {"mean": 0, "sd": 2}}`,
			`"formula": "y ~ x + arm", "noise": {"groups": "arm"}, "constraints": ["arm[*] >= 0", "x = 1"]`,
			`"formula": "y ~ x + (1 | shop)", "noise": {"sd": "w"}`,
			`"formula": "y ~ x + (1 + x | shop) + (1 | rater)"`,
			`"formula": "y ~ 0 + factor(shop) + x", "prior": {"hierarchical": {"shops": {"coefficients": ["shop[*]"]}}}`,
		} {
			fields += `, "missing": "drop"`
			writer := store.client(t)
			writer.put(theModel+"?reset=true", "{"+fields+"}")
			for from, size := 1, 1; from < len(rows); from, size = from+size, 1+rng.IntN(3)*rng.IntN(6) {
				writer.post(adding, "{"+asData(rows[from:min(from+size, len(rows))])+"}").ok()
			}
			writer.post(adding, "{"+asData(rows[:1])+"}").ok()
			want := writer.post("/v1/regression", "{"+fields+", "+asData(append(slices.Clone(rows[1:]), rows[0]))+", "+seeded[1:]).ok()
			for _, c := range []*client{writer, writer, store.client(t)} { // fitted, then cached, then decoded
				got := c.post(asking, seeded).ok()
				assertSameFit(t, want.at(), got.at())
				assert.Equal(t, want.at("dropped"), got.at("dropped"))
			}
		}
	})
}

func TestDeclaredLevelsFixTheReference(t *testing.T) {
	c := newClient(t)
	c.put(theModel, `{"formula": "y ~ dose", "levels": {"dose": [20, 5]}, "noise": {"sd": 1}}`).created()
	c.post(adding, `{"data": {"columns": {"y": [3, 7], "dose": [5, 1]}}}`).ok()
	assert.Contains(t, c.post(asking, "{}").refused(http.StatusUnprocessableEntity, "improper_posterior").at("detail"), "prior")
	c.upload(adding, "data", "dose,y\n20,1\n").ok()
	r := c.post(asking, "{}").ok()
	for name, want := range map[string]float64{"Intercept": 1, "dose[5]": 2, "dose[1]": 6} {
		assert.InDelta(t, want, r.number("parameters", name, "mean"), 1e-12, name)
	}
}

func TestASmallFileKeepsTheSpellingOfKnownText(t *testing.T) {
	c := newClient(t)
	for _, known := range []string{`"levels": {"arm": ["old"]}`, `"data": {"rows": [{"y": 0, "arm": "old"}]}`} {
		c.put(theModel+"?reset=true", `{"formula": "y ~ 0 + arm", "missing": "drop", "noise": {"sd": 1}, "prior": {"default": {"mean": 0, "sd": 1}}, `+known+`}`)
		for _, level := range []string{"1.10", "1e3", "TRUE", "None"} {
			c.upload(adding, "data", "y,arm\n4,"+level+"\n").ok()
			assert.InDelta(t, 2, c.post(asking, "{}").ok().number("parameters", "arm["+level+"]", "mean"), 1e-12, level)
		}
	}
	for field, level := range map[string]string{"20.0": "20", "TRUE": "true"} {
		c.put(theModel+"?reset=true", `{"formula": "y ~ 0 + arm", "noise": {"sd": 1}, "levels": {"arm": [`+level+`]}}`)
		c.upload(adding, "data", "y,arm\n4,"+field+"\n").ok()
		assert.InDelta(t, 4, c.post(asking, "{}").ok().number("parameters", "arm["+level+"]", "mean"), 1e-12, level)
	}
}

func TestABatchWithNoUsableRowsIsTakenInEveryForm(t *testing.T) {
	c := newClient(t)
	c.put(theModel, `{"formula": "y ~ arm", "missing": "drop", "data": {"rows": [{"y": 1, "arm": "a"}]}}`).created()
	c.upload(adding, "data", "y,arm\nNA,a\n").ok()
	c.post(adding, `{"data": {"moments": {"names": ["y"], "cells": [{"levels": {"arm": null}, "n": 2, "mean": [1], "covariance": [[1]]}]}}}`).ok()
	assert.InDelta(t, 3, c.get(theModel).ok().number("dropped"), 0)
	assert.InDelta(t, 1, c.count(), 0)

	c.put(theModel+"?reset=true", `{"missing": "drop"}`).ok()
	c.post(adding, `{"data": {"stats": {"n": 0, "xtx": [[0]], "xty": [0], "yty": 0}}}`).ok()
	assert.InDelta(t, 1, c.post(adding, `{"data": {"x": [[null]], "y": [1]}}`).ok().number("dropped"), 0)
	c.post(adding, `{"data": {"x": [[1]], "y": [1], "names": ["dose"]}}`).ok()
	assert.Contains(t, c.post(adding, `{"data": {"x": [[1]], "y": [1]}}`).refused(http.StatusUnprocessableEntity, "invalid_data").at("detail"), "dose")
}

// The documented bandit must go on choosing while every reward so far is the same.
func TestEqualRewardsDoNotStopABandit(t *testing.T) {
	c := newClient(t)
	c.put(theModel, `{"formula": "y ~ 0 + arm", "prior": {"default": {"mean": 1, "sd": 2}, "sigma": {"family": "inv_chi2", "nu": 3, "sigma2": 4}},
		"data": {"columns": {"y": [0, 0, 0], "arm": ["a", "a", "a"]}}}`).created()
	c.post(theModel+"/choose", `{"candidates": {"columns": {"arm": ["a", "b"]}}}`).ok()
}

// The likelihood of 1, 2, 6 to the power ½, then 5: weights ½, ½, ½, 1. The prior is worth one row at 0, and is not discounted.
func TestDiscountWeighsTheEarlierDataDown(t *testing.T) {
	c := newClient(t)
	c.put(theModel, `{"formula": "y ~ 1", "prior": {"relative_to_sigma": true, "coefficients": {"Intercept": {"mean": 0, "sd": 1}},
		"sigma": {"family": "inv_chi2", "nu": 4, "sigma2": 1}}, `+threeRows[1:]).created()
	assert.InDelta(t, 2.5, c.post(adding, `{"data": {"columns": {"y": [5]}}, "discount": 0.5}`).ok().number("n"), 0)
	r := c.post(asking, "{}").ok()
	const sum, squares, kappa, nu = 4.5 + 5, 20.5 + 25, 3.5, 6.5
	assert.InDelta(t, sum/kappa, r.number("posterior", "mean", 0), 1e-12)
	assert.InDelta(t, nu, r.number("posterior", "nu"), 1e-12)
	assert.InDelta(t, (4+squares-sum*sum/kappa)/nu, r.number("posterior", "sigma2"), 1e-12)

	for range 4 { // Rows that fade for ever leave the prior, and no NaN.
		c.post(adding, `{"data": {"rows": []}, "discount": 1e-200}`).ok()
	}
	assert.InDelta(t, 0, c.post(asking, "{}").ok().number("posterior", "mean", 0), 1e-12)
}

// banditModels have proper priors, under which the arms are alike.
var banditModels = func() map[string]string {
	const sigma, wide = `"sigma": {"family": "inv_chi2", "nu": 5, "sigma2": 1}`, `{"mean": 0, "sd": 2}`
	const declared, intercept = `"levels": {"arm": ["a", "b", "c"]}`, `"coefficients": {"Intercept": ` + wide + `}`
	return map[string]string{
		"conjugate":        `"formula": "y ~ 0 + arm", "prior": {"relative_to_sigma": true, "default": ` + wide + `, ` + sigma + `}`,
		"absolute":         `"formula": "y ~ 0 + arm", ` + declared + `, "prior": {"default": ` + wide + `, ` + sigma + `}`,
		"own noise":        `"formula": "y ~ 0 + arm", "noise": {"groups": "arm"}, "prior": {"default": ` + wide + `, ` + sigma + `}`,
		"declared noise":   `"formula": "y ~ 0 + arm", ` + declared + `, "noise": {"groups": "arm"}, "prior": {"default": ` + wide + `, ` + sigma + `}`,
		"constrained":      `"formula": "y ~ 0 + arm", ` + declared + `, "constraints": ["arm[*] >= 0"], "prior": {"default": ` + wide + `, ` + sigma + `}`,
		"effects":          `"formula": "y ~ (1 | arm)", "prior": {` + intercept + `, ` + sigma + `}`,
		"declared effects": `"formula": "y ~ (1 | arm)", ` + declared + `, "noise": {"groups": "arm"}, "prior": {` + intercept + `, ` + sigma + `}`,
		"slopes":           `"formula": "y ~ (1 + x | arm) + (1 | arm:x2)", "prior": {` + intercept + `, ` + sigma + `}`,
		"crossed":          `"formula": "y ~ (1 | arm) + (1 | x2)", "prior": {` + intercept + `, ` + sigma + `}`,
		"set":              `"formula": "y ~ 0 + arm", "prior": {"hierarchical": {"s": {"coefficients": ["arm[*]"], "mu": ` + wide + `}}, ` + sigma + `}`,
	}
}()

const threeCandidates = `"candidates": {"columns": {"arm": ["a", "b", "c"], "x": [1, 1, 1], "x2": ["u", "u", "u"]}}`

func TestChoicesFollowTheirProbabilities(t *testing.T) {
	long(t)
	const choices, draws, maxZ = 400, 20_000, 5
	const drawsError = maxZ * 0.5 / 40 // A chain is allowed to have a twelfth of its draws effective.
	for name, fields := range banditModels {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			c.put(theModel, "{"+fields+"}").created()
			chances := func() []any {
				return c.post(theModel+"/choose", fmt.Sprintf(`{%s, "probabilities": true, "sampling": {"seed": 1, "draws": %d}}`, threeCandidates, draws)).ok().at("probabilities").([]any)
			}
			assert.InDeltaSlice(t, []float64{1. / 3, 1. / 3, 1. / 3}, chances(), drawsError, "from a cold start")

			c.post(adding, `{"data": {"rows": [{"arm": "a", "y": 3, "x": 1, "x2": "u"}]}}`).ok()
			once := chances()
			assert.InDelta(t, once[1], once[2], 2*drawsError, "two arms that were never played")
			c.post(adding, `{"data": {"columns": {"arm": ["a", "b", "b"], "y": [2.5, 0, 1], "x": [1, 1, 1], "x2": ["u", "u", "u"]}}}`).ok()
			want, got := chances(), make([]float64, 3)
			assert.Greater(t, want[0], want[1])
			for seed := range choices {
				got[int(c.post(theModel+"/choose", fmt.Sprintf(`{%s, "sampling": {"seed": %d}}`, threeCandidates, seed)).ok().number("index"))] += 1.0 / choices
			}
			assert.InDeltaSlice(t, want, got, maxZ*0.5/math.Sqrt(choices))
		})
	}
}

// With σ = 1, a flat prior and a row each, a beats b with chance Φ(1/√2). Rows that are alike share theirs.
func TestProbabilitiesAreThoseOfThePosterior(t *testing.T) {
	const draws, maxZ = 200_000, 5
	c, a := newClient(t), (1+math.Erf(0.5))/2
	c.put(theModel, `{"formula": "y ~ arm", "noise": {"sd": 1}, "data": {"columns": {"y": [1, 0], "arm": ["a", "b"]}}}`).created()
	ask := func(fields string) *reply {
		return c.post(theModel+"/choose", `{"candidates": {"columns": {"arm": ["a", "b", "a"]}}, "sampling": {"seed": 5, "draws": 200000}`+fields+`}`).ok()
	}
	r := ask(`, "probabilities": true`)
	assert.InDeltaSlice(t, []float64{a / 2, 1 - a, a / 2}, r.at("probabilities"), maxZ*0.5/math.Sqrt(draws))
	assert.InDelta(t, a, ask(`, "probabilities": true, "goal": "min"`).number("probabilities", 1), maxZ*0.5/math.Sqrt(draws))
	assert.Equal(t, r.at("index"), ask("").at("index"))
	for candidates, cause := range map[string]string{`{"rows": []}`: "no candidates", `{"rows": [{"amr": "a"}]}`: "amr", `{"rows": [{"arm": "z"}]}`: "prior.default"} {
		r := c.post(theModel+"/choose", `{"candidates": `+candidates+`}`).refused(http.StatusUnprocessableEntity, "invalid_data")
		assert.Contains(t, r.at("detail"), cause)
		assert.Contains(t, r.at("pointer"), "/candidates")
	}
}

// Thompson sampling's regret grows as Σ 2σ²·log T/Δ at most (Lai and Robbins 1985), where random play's grows as T.
func TestABanditsRegretFlattensAndFollowsDrift(t *testing.T) {
	long(t)
	const rounds = 600
	c, rng, means := newClient(t), rand.New(rand.NewPCG(3, 4)), []float64{0, 1, 0.5}
	c.put(theModel, "{"+banditModels["conjugate"]+"}").created()
	play := func(discount float64) (regret float64) {
		for range rounds {
			arm := int(c.post(theModel+"/choose", fmt.Sprintf(`{%s, "sampling": {"seed": %d}}`, threeCandidates, rng.Uint32())).ok().number("index"))
			c.post(adding, fmt.Sprintf(`{"data": {"rows": [{"arm": "%c", "y": %g}]}, "discount": %g}`, 'a'+arm, means[arm]+rng.NormFloat64(), discount)).ok()
			regret += slices.Max(means) - means[arm]
		}
		return regret
	}
	early, late := play(1), play(1)
	t.Logf("regret %g in the first %d rounds, and %g in the next", early, rounds, late)
	require.Less(t, early+late, 2*(1+1/0.5)*math.Log(2*rounds)) // The gaps are 1 and 0.5.
	assert.Less(t, late, early/2)

	means[0] = 3
	play(0.98)
	assert.Less(t, play(0.98), rounds*1.5/5, "a fifth of random play's")
}

func TestCallersShareACachedPosterior(t *testing.T) {
	c := newClient(t)
	for _, name := range []string{"absolute", "declared noise", "constrained", "crossed"} {
		c.put(theModel+"?reset=true", "{"+banditModels[name]+`, "data": {"columns": {"arm": ["a", "b", "b"], "y": [2.5, 0, 1], "x2": ["u", "u", "v"]}}}`)
		replies := make([][2]string, 4)
		var callers sync.WaitGroup
		for i := range replies {
			callers.Go(func() {
				const few = `"sampling": {"seed": 1, "draws": 200}}`
				replies[i] = [2]string{string(c.post(asking, "{"+few).body), string(c.post(theModel+"/choose", "{"+threeCandidates+`, "probabilities": true, `+few).body)}
			})
		}
		callers.Wait()
		assert.Contains(t, replies[0][0], `"parameters"`, name)
		assert.Contains(t, replies[0][1], `"index"`, name)
		assert.Equal(t, slices.Repeat(replies[:1], len(replies)), replies, name)
	}
}

func TestNAReadsAlikeInEveryBatch(t *testing.T) {
	c := newClient(t)
	const model = `"formula": "y ~ 0 + factor(g)", "missing": "drop", "noise": {"sd": 1}`
	for _, batches := range [][2]string{{`1, 2`, `"NA", "NA"`}, {`"EU", 1`, `"NA", 1`}, {`"EU", "EU"`, `"NA", "NA"`}, {`true, false`, `"NA", null`}} {
		c.put(theModel+"?reset=true", `{`+model+`}`)
		for _, levels := range batches {
			c.post(adding, `{"data": {"columns": {"y": [1, 3], "g": [`+levels+`]}}}`).ok()
		}
		whole := c.post("/v1/regression", `{`+model+`, "data": {"columns": {"y": [1, 3, 1, 3], "g": [`+batches[0]+`, `+batches[1]+`]}}}`).ok()
		for _, field := range []string{"n", "dropped", "parameters"} {
			assert.Equal(t, whole.at(field), c.post(asking, `{}`).ok().at(field), batches)
		}
	}
}
