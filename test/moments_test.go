package test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
)

type order struct {
	Arm   string   `json:"arm"`
	Store int      `json:"store"`
	Dose  float64  `json:"dose"`
	Spend float64  `json:"spend"`
	Pre   *float64 `json:"pre"`
}

// someOrders has cells of many sizes, from 1 row up.
func someOrders(count int, offset float64) []order {
	rng := rand.New(rand.NewPCG(7, 8))
	orders := make([]order, count)
	for i := range orders {
		arm, store, dose, pre := rng.IntN(3), int(4*rng.ExpFloat64()), float64(1+rng.IntN(2)), rng.NormFloat64()
		spend := float64(arm) + math.Sin(float64(store)) + dose + pre*(1+math.Cos(float64(store))/2) + float64(1+arm)*rng.NormFloat64()
		orders[i] = order{string(rune('A' + arm)), store, dose, spend, new(offset + pre)}
	}
	return orders
}

func momentsOf(orders []order) map[string]any {
	type key struct {
		arm   string
		store int
		dose  float64
	}
	var keys []key
	spends, pres := map[key][]float64{}, map[key][]float64{}
	for _, o := range orders {
		k := key{o.Arm, o.Store, o.Dose}
		if spends[k] == nil {
			keys = append(keys, k)
		}
		spends[k], pres[k] = append(spends[k], o.Spend), append(pres[k], *o.Pre)
	}
	var cells []any
	for _, k := range keys {
		y, x := spends[k], pres[k]
		cell := map[string]any{"levels": map[string]any{"arm": k.arm, "store": k.store, "dose": k.dose},
			"n": len(y), "mean": []float64{stat.Mean(y, nil), stat.Mean(x, nil)}, "covariance": nil}
		if c := stat.Covariance(x, y, nil); len(y) > 1 {
			cell["covariance"] = [][]float64{{stat.Variance(y, nil), c}, {c, stat.Variance(x, nil)}}
		}
		cells = append(cells, cell)
	}
	return map[string]any{"moments": map[string]any{"names": []string{"spend", "pre"}, "cells": cells}}
}

// assertSameFit allows for rounding, or where there are draws for five of their standard errors.
func assertSameFit(t *testing.T, want, got any) {
	t.Helper()
	type fit struct {
		N          float64
		Evidence   float64 `json:"log_marginal_likelihood"`
		Parameters map[string]struct{ Mean, SD, MCSE float64 }
		PriorUsed  struct {
			Tau map[string]struct{ Scale float64 }
		} `json:"prior_used"`
	}
	read := func(summary any) (f fit) {
		text, err := json.Marshal(summary)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &f))
		return f
	}
	w, g := read(want), read(got)
	const rounding = 1e-6 // A mean of 1e6 keeps ten digits of its spread, and the fit loses a few more.
	assert.InDelta(t, w.N, g.N, 0)
	assert.InDelta(t, w.Evidence, g.Evidence, rounding)
	require.NotEmpty(t, w.Parameters)
	require.Len(t, g.Parameters, len(w.Parameters))
	for name, p := range w.Parameters {
		q := g.Parameters[name]
		assert.InDelta(t, p.Mean, q.Mean, rounding*p.SD+5*math.Hypot(p.MCSE, q.MCSE), name)
		if p.MCSE == 0 {
			assert.InDelta(t, p.SD, q.SD, rounding*p.SD, name)
		}
	}
	for name, tau := range w.PriorUsed.Tau {
		assert.InEpsilon(t, tau.Scale, g.PriorUsed.Tau[name].Scale, rounding, name)
	}
}

func TestMomentsEqualTheRows(t *testing.T) {
	c := newClient(t)
	for _, model := range []struct {
		offset float64
		text   string
	}{
		{1e6, `"formula": "spend ~ arm * pre"`},
		{1e6, `"formula": "spend ~ arm * I(pre - 1e6) + factor(dose)"`},
		{0, `"formula": "I(spend - pre / 2) ~ log(dose) * pre + offset(dose * pre)"`},
		{0, `"formula": "spend ~ ."`},
		{0, `"formula": "dose ~ arm"`},
		{0, `"formula": "spend ~ 0 + pre", "noise": {"weights": "dose"},
			"prior": {"default": {"mean": 0, "sd": 1}, "relative_to_sigma": true, "sigma": {"family": "inv_chi2", "nu": 3, "sigma2": 1}}`},
		{0, `"formula": "spend ~ arm + pre", "noise": {"groups": "arm"}`},
		{0, `"formula": "spend ~ pre + (1 | store)", "noise": {"sd": "dose"}`},
		{0, `"formula": "spend ~ arm + pre + (1 + pre || store)", "noise": {"groups": "arm"}`},
	} {
		t.Run(model.text, func(t *testing.T) {
			orders := someOrders(600, model.offset)
			ask := func(data any) any {
				text, err := json.Marshal(data)
				require.NoError(t, err)
				return c.post("/v1/regression", fmt.Sprintf(`{"data": %s, %s, "sampling": {"seed": 1, "draws": 2000}}`, text, model.text)).ok().at()
			}
			assertSameFit(t, ask(map[string]any{"rows": orders}), ask(momentsOf(orders)))
		})
	}
}

func TestMomentsByLevel(t *testing.T) {
	c, orders := newClient(t), someOrders(300, 0)
	ask := func(data any) []*reply {
		return c.post("/v1/regression", map[string]any{"data": data, "formula": "spend ~ pre + dose", "by": "arm"}).answers()
	}
	want, got := ask(map[string]any{"rows": orders}), ask(momentsOf(orders))
	require.Len(t, got, 3)
	for i := range want {
		assertSameFit(t, want[i].at("response"), got[i].at("response"))
	}
}

func TestMomentsThatAreRefused(t *testing.T) {
	c := newClient(t)
	ask := func(cell, rest string) *reply {
		return c.post("/v1/regression", `{"data": {"moments": {"names": ["y", "x"], "cells": [
			{"levels": {"g": "a"}, "n": 9, "mean": [1, 2], "covariance": [[2, 1], [1, 2]]}, {`+cell+`}]}}, `+rest+`}`)
	}
	const mean, plain, cell = `"levels": {"g": "b"}, "mean": [3, 1], `, `"formula": "y ~ x + g"`, "/data/moments/cells/1"
	for _, bad := range [][4]string{
		{mean + `"n": 1`, `"formula": "log(y) ~ x"`, "invalid_formula", "/formula"},
		{mean + `"n": 1`, `"formula": "y ~ I(x * x)"`, "invalid_formula", "/formula"},
		{mean + `"n": 1`, `"formula": "y ~ I(1 / x)"`, "invalid_formula", "/formula"},
		{mean + `"n": 1`, `"formula": "y ~ g:x:I(x + 1)"`, "invalid_formula", "/formula"},
		{mean + `"n": 1`, `"formula": "y ~ (1 | x)"`, "invalid_data", "/formula"},
		{mean + `"n": 1`, plain + `, "noise": {"weights": "x"}`, "invalid_data", "/noise"},
		{mean + `"n": 1`, plain + `, "by": "x"`, "invalid_data", "/by"},
		{mean + `"n": 5`, plain, "invalid_data", cell + "/covariance"},
		{mean + `"n": 5, "covariance": [[1, null], [null, 1]]`, plain, "invalid_data", cell + "/covariance"},
		{mean + `"n": 5, "covariance": [[1, 1.01], [1.01, 1]]`, plain, "invalid_data", cell + "/covariance"},
		{mean + `"n": 5, "covariance": [[1, 0], [0]]`, plain, "invalid_data", cell + "/covariance"},
		{mean + `"n": 2, "covariance": [[1, 0], [0, 1]]`, plain, "invalid_data", cell + "/n"},
		{mean + `"n": 1e300`, plain, "invalid_data", "/data/moments/cells"},
		{mean + `"n": 1.5`, plain, "invalid_request", cell + "/n"},
		{mean + `"count": 1`, plain, "invalid_request", cell + "/count"},
		{`"n": 1`, plain, "invalid_request", cell},
		{`"n": 1, "mean": [1]`, plain, "invalid_data", cell + "/mean"},
		{`"n": 1, "mean": [1, 2]`, plain, "invalid_data", cell + "/levels/g"},
	} {
		r := ask(bad[0], bad[1])
		assert.Equal(t, []any{bad[2], bad[3]}, []any{r.at("code"), r.at("pointer")}, "%s", r.body)
	}
	for good, n := range map[string]float64{
		`"n": 0`: 9, `"n": 1, "covariance": [[null, null], [null, null]]`: 10,
		`"n": 2, "covariance": [[1, 1.0000000001], [1.0000000001, 1]]`: 11, `"n": 2, "covariance": [[1, 0.9999999999], [0.9999999999, 1]]`: 11,
	} {
		assert.InDelta(t, n, ask(mean+good, plain).ok().number("n"), 0, good)
	}
	assert.InDelta(t, 4, ask(`"n": 4, "mean": [1, 2], "covariance": [[1, 0], [0, 1]]`, plain+`, "missing": "drop"`).ok().number("dropped"), 0)
}

// The covariances put the residual at 0, though the means show that it is about 1e-9.
func TestMomentsTooCoarseForTheResidualAreRefused(t *testing.T) {
	newClient(t).post("/v1/regression", `{"formula": "y ~ x", "data": {"moments": {"names": ["y", "x"], "cells": [
		{"levels": {"g": "a"}, "n": 9, "mean": [1, 1], "covariance": [[1, 1], [1, 1]]},
		{"levels": {"g": "b"}, "n": 9, "mean": [2.000000001, 2], "covariance": [[1, 1], [1, 1]]}]}}}`).
		refused(http.StatusUnprocessableEntity, "improper_posterior")
}

func TestTheManualsMoments(t *testing.T) {
	request := regexp.MustCompile("(?s)```json\n(.*?)```").FindStringSubmatch(readDocument(t, "docs/warehouses.md"))[1]
	assert.InDelta(t, 14.0/22, newClient(t).post("/v1/regression", request).ok().number("parameters", "I(pre - 20)", "mean"), 1e-12)
}
