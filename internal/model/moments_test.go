package model

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"credence/internal/fault"
	"credence/internal/table"
)

func FuzzMoments(f *testing.F) {
	f.Add(`[{"levels": {"g": "a", "w": 2}, "n": 9, "mean": [1, 2], "covariance": [[2, 1], [1, 2]]}, {"levels": {"g": "b", "w": 1}, "n": 1, "mean": [3, 1]}]`)
	f.Add(`[{"levels": {"g": null, "w": [1]}, "n": 1, "mean": [1e99, 0], "covariance": [[null, 0], [0, null]]}, {"n": 0, "mean": [], "covariance": null}]`)
	f.Add(`[{"levels": {"g": 1, "w": 0}, "n": 2, "mean": [1, 2], "covariance": [[0, 0], [0, 0]]}]`)
	limits := defaultLimits(f)
	f.Fuzz(func(t *testing.T, text string) {
		if !jsontext.Value(text).IsValid() {
			return
		}
		cells, refusal := table.ReadCells(jsontext.Value(text), cellsPointer, 1000)
		for _, formula := range []string{"y ~ g * x", "y ~ (1 + x | g)", "w ~ 1"} {
			err := refusal
			if err == nil {
				spec := Spec{Formula: formula, Noise: Noise{Weights: "w"}, Missing: "drop"}
				_, err = tryCompile(t, spec, Source{Moments: &Moments{[]string{"y", "x"}, cells}}, limits)
			}
			if err != nil {
				require.ErrorAs(t, err, new(*fault.Error))
			}
		}
	})
}
