package test

import (
	"fmt"
	"math"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

// The rounding of y − o goes by the size of y and o, not by that of their difference.
func TestRoundingOfAnOffsetIsNoNoise(t *testing.T) {
	c := newClient(t)
	for _, formula := range []string{"y ~ offset(o)", "I(y - o) ~ 1", "I(-(y - o) / 1e9) ~ 1"} {
		for _, noise := range []float64{0, 1e-2} {
			d, g := newDice(1, 1), &combination{formula: formula, noise: object{}, prior: object{}}
			for range 20 {
				o := 1e3 * d.NormFloat64()
				g.rows = append(g.rows, object{"y": o + 0.1 + noise*d.NormFloat64(), "o": o, "x": 0.0})
			}
			trial := &trial{client: c, g: g}
			require.Nil(t, trial.store(d))
			replies := []*reply{c.post(asking, object{})}
			for _, form := range g.forms() {
				replies = append(replies, trial.postRows(regression, g.model(nil), form, g.rows))
			}
			for _, r := range replies {
				if noise == 0 {
					r.refused(http.StatusUnprocessableEntity, "improper_posterior")
				} else {
					require.Equal(t, 20.0, r.number("n"))
				}
			}
		}
	}
}

// Only the intercept trades with the two group effects, so only it shares their τ's tail, of index 0.5 + 2 − 1.
func TestNearCollinearityCostsNoMoment(t *testing.T) {
	c := newClient(t)
	for seed := range uint64(8) {
		d, rows := newDice(seed, 1), []object{}
		for i := range 60 {
			x := d.NormFloat64()
			rows = append(rows, object{"y": d.NormFloat64(), "x": x, "z": 8 + x + 1e-7*d.Float64(), "v": d.NormFloat64(), "g": d.IntN(2), "h": fmt.Sprint("h", i%4)})
		}
		r := c.post(regression, object{
			"formula": "y ~ x + z + v + (1 | g)", "data": object{"rows": rows}, "noise": object{"groups": "h"},
			"prior": object{"sigma": object{"family": "fixed", "sd": 1}, "tau": object{"g": object{"family": "inv_chi2", "nu": 0.5, "sigma2": 1}}},
		})
		require.Nil(t, r.at("parameters", "Intercept", "sd"))
		for _, name := range []string{"x", "z", "v"} {
			require.Positive(t, r.number("parameters", name, "sd"))
		}
	}
}

func TestAnExportKeepsTheRoundingOfAnOffset(t *testing.T) {
	c := newClient(t)
	data := object{"columns": object{"y": []float64{1000.1, 20.1, 3000.1}, "o": []float64{1000, 20, 3000}}}
	for formula, format := range map[string]float64{"y ~ o": 1, "y ~ offset(o)": 2} {
		c.call(http.MethodDelete, theModel, nil)
		c.put(theModel, object{"formula": formula, "data": data})
		export := c.call(http.MethodGet, theModel+"/export", nil)
		require.Equal(t, format, export.number("format"))
		c.call(http.MethodDelete, theModel, nil)
		require.Equal(t, http.StatusCreated, c.post(theModel+"/import", string(export.body)).status)
		c.post(asking, object{}).refused(http.StatusUnprocessableEntity, "improper_posterior")
	}
}

// Six walls that millions of sds press on hold every coefficient at the vertex where they meet.
func TestADistantRegionKeepsItsDigits(t *testing.T) {
	c, d, rows := newClient(t), newDice(1, 1), []object{}
	for i := range 15 {
		rows = append(rows, object{"f": "abc"[i%3:][:1], "x": 1e4 + d.NormFloat64(), "y": []float64{-340, 830, -1480}[i%3] + d.NormFloat64()})
	}
	for _, noise := range []object{{"sd": 1}, {"groups": "f"}} {
		for _, method := range []string{"auto", "gibbs"} {
			prior := object{"coefficients": object{"f[b] + f[a]:x": object{"mean": -1, "sd": 1e-6}}}
			if noise["sd"] == nil {
				prior["sigma"] = object{"family": "inv_chi2", "nu": 1e12, "sigma2": 1}
			}
			r := c.post(regression, object{
				"formula": "y ~ 0 + f + f:x", "data": object{"rows": rows}, "noise": noise, "prior": prior, "sampling": object{"method": method, "seed": 1},
				"constraints": []string{"f[c]:x <= f[c]", "f[c] <= f[b]:x", "f[b]:x <= f[a]", "f[a] <= f[a]:x", "f[a]:x <= f[b]", "f[b]:x + 0.3*f[b] + 0.3*f[c]:x >= 0.4"},
			}).ok()
			for _, name := range []string{"f[a]", "f[b]", "f[c]", "f[a]:x", "f[b]:x", "f[c]:x"} {
				// A sum of six exponential gaps has a mean of at most √6 sds.
				require.InDelta(t, 0.25, r.number("parameters", name, "mean"), 3*r.number("parameters", name, "sd"), "%s, %v, %s", name, noise, method)
			}
		}
	}
}

// Priors on fewer combinations than the coefficients that they name leave a pivot that is only rounding.
// A row that alone governs its level's mean says nothing of its σ, which therefore keeps its prior.
func TestDependentPriorsMakeNoFalseMode(t *testing.T) {
	normal := func(mean, sd float64) object { return object{"mean": mean, "sd": sd} }
	r := newClient(t).post(regression, object{
		"formula": "y ~ x + log(z) + f", "noise": object{"groups": "f", "weights": "w"}, "sampling": object{"seed": 1},
		"data": object{"columns": object{
			"f": []string{"a", "b", "c", "a", "b"}, "w": []int{1, 2, 1, 2, 2}, "x": []int{-1, 0, 0, 1, 1},
			"z": []float64{2.5, 0.5, 2.5, 0.5, 0.5}, "y": []float64{3.9, 0.26, 4.5, 1.4, 1.33},
		}},
		"prior": object{"sigma": object{"family": "inv_chi2", "nu": 0.5, "sigma2": 0.0025}, "coefficients": object{
			"-f[b]": normal(-3.2, 1), "-f[b] + 0.3*Intercept": normal(2.4, 0.05), "0.3*log(z) + Intercept - x": normal(2.6, 1), "Intercept": normal(3.2, 1),
		}},
		"quantiles": []float64{0.5},
	}).ok()
	median := r.number("parameters", "sigma[c]", "quantiles", "0.5")
	share := distuv.ChiSquared{K: 0.5}.Survival(0.5 * 0.0025 / median / median)
	require.InDelta(t, 0.5, share, 5*0.5/math.Sqrt(r.number("parameters", "sigma[c]", "ess_bulk")))
}

// Each noise group is too small to show that the data have no noise, but together they do.
func TestGroupEffectsThatFitEveryNoiseGroupAtOnceAreRefused(t *testing.T) {
	c := newClient(t)
	for _, formula := range []string{"y ~ x + (1 | g)", "y ~ x + (1 | g) + (1 | k)"} {
		for _, noise := range []float64{0, 1} {
			d, rows := newDice(1, 1), []object{}
			for i := range 24 {
				x := d.NormFloat64()
				rows = append(rows, object{"x": x, "g": i % 4, "k": i % 3, "h": i / 4, "y": x + math.Sin(float64(i%4)) + noise*d.NormFloat64()})
			}
			for _, path := range []string{regression, regression + "/draws"} {
				r := c.post(path, object{
					"formula": formula, "data": object{"rows": rows}, "noise": object{"groups": "h"}, "sampling": object{"seed": 1, "draws": 100},
					"prior": object{"sigma": object{"family": "half_normal", "scale": 1}},
				})
				if noise > 0 {
					r.ok()
				} else {
					require.Contains(t, r.refused(http.StatusUnprocessableEntity, "improper_posterior").at("detail"), "all at once")
				}
			}
		}
	}
}

// The first pin leaves the second's value with the rounding of three million.
func TestAPinMayBeRepeatedBesideALargeOne(t *testing.T) {
	c := newClient(t)
	for _, repeated := range [][]string{{"0.0145414173588 <= x3 <= 0.0145414173588"}, {"x3 = 0.0145414173588", "x3 = 0.0145414173588"}} {
		r := c.post("/v1/regression", object{"data": object{"x": [][]float64{{1, 0, 0}, {0, 1, 0}}, "y": []float64{1, 3e6}}, "noise": object{"sd": 1},
			"constraints": append([]string{"0.3 * x1 + 0.7 * x2 - x3 = 3000002.656372539"}, repeated...)}).ok()
		assert.InDelta(t, 0.0145414173588, r.number("parameters", "x3", "mean"), 4*3e6*0x1p-52)
	}
}

// A warehouse's averages of a constant differ in their last digit, which must not set a default prior's scale.
func TestAConstantResponseHasOneDefaultTau(t *testing.T) {
	const y = 1000.4685527023803
	var cells []object
	for g, mean := range []float64{y, math.Nextafter(y, 0), y} {
		cells = append(cells, object{"levels": object{"g": g}, "n": 5, "mean": []float64{mean}, "covariance": [][]float64{{0}}})
	}
	r := newClient(t).post("/v1/regression", object{"formula": "y ~ 1 + (1 | g)", "data": object{"moments": object{"names": []string{"y"}, "cells": cells}},
		"prior": object{"sigma": object{"family": "inv_chi2", "nu": 4, "sigma2": 1}}, "sampling": object{"seed": 1, "draws": 10}}).ok()
	assert.InEpsilon(t, y, r.number("prior_used", "tau", "g", "scale"), 1e-12)
}
