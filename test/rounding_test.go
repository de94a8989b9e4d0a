package test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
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
