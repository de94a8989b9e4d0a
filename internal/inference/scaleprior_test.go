package inference

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"credence/internal/inference/random"
)

func TestScaleConditionalsMatchTheirDensities(t *testing.T) {
	const step = 0.002
	for _, prior := range []ScalePrior{InvChi2{Nu: 3, Squares: 2}, HalfT{Nu: 1, Scale: 0.5}, HalfT{Nu: 500, Scale: 0.5}, HalfNormal{Scale: 0.5}} {
		for _, data := range [][2]float64{{1, 1e-8}, {1, 2}, {3, 40}, {60, 25}} {
			count, squares := data[0], data[1]
			t.Run(fmt.Sprintf("%T%v%v", prior, prior, data), func(t *testing.T) {
				var total, mean, square, peak, mode float64
				for u := -20.0; u < 20; u += step {
					sigma := math.Exp(u)
					density := sigma * priorDensity(prior, sigma)
					if density > 1e-200 {
						assert.InDelta(t, math.Log(density), prior.LogDensity(sigma), 1e-9)
					}
					density *= math.Exp(-count*u - squares/sigma/sigma/2)
					total, mean, square = total+density, mean+u*density, square+u*u*density
					if density > peak {
						peak, mode = density, u
					}
				}
				assert.InDelta(t, mode, math.Log(prior.mode(count, squares)), step)

				rng, logs, logSquares := random.New(3), make([]float64, 40_000), make([]float64, 40_000)
				for i := range logs {
					logs[i] = math.Log(prior.Draw(rng, count, squares))
					logSquares[i] = logs[i] * logs[i]
				}
				requireMean(t, mean/total, logs, "log sigma")
				requireMean(t, square/total, logSquares, "its square")
			})
		}
	}
}
