package truncated

import (
	"context"
	"math"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// Scale is the distribution of σ, without the inequalities.
type Scale interface {
	// Fill draws σ.
	Fill(rng *random.Stream, sigmas []float64)
	// Mode and Draw are those of σ given count elements of x with that sum of squares.
	Mode(count, squares float64) float64
	Draw(rng *random.Stream, count, squares float64) float64
	// Tilt reweights the distribution by exp(slope·(unit/σ − 1)). It returns a
	// sampler of the result, and the log of the mean weight.
	Tilt(unit, slope float64) (draw func(*random.Stream) float64, logMean float64, err error)
}

// Known is a σ that does not vary.
type Known float64

// Fill sets each σ.
func (k Known) Fill(_ *random.Stream, sigmas []float64) {
	for i := range sigmas {
		sigmas[i] = float64(k)
	}
}

// Mode returns σ.
func (k Known) Mode(_, _ float64) float64 { return float64(k) }

// Draw returns σ.
func (k Known) Draw(*random.Stream, float64, float64) float64 { return float64(k) }

// Tilt changes nothing.
func (k Known) Tilt(_, _ float64) (func(*random.Stream) float64, float64, error) {
	return func(*random.Stream) float64 { return float64(k) }, 0, nil
}

// Sampler draws x and σ jointly, within the region.
type Sampler interface {
	// Fill writes each draw's σ, and in a column of y its coordinates, and returns the proposals used.
	Fill(ctx context.Context, rng *random.Stream, y kernel.Matrix, sigmas []float64) (proposals int, err error)
}

// Coordinates say what a Sampler's output means: x = Origin.X + σ·Basis·y. Basis is nil for the identity.
type Coordinates struct {
	Origin *Centre
	Basis  *kernel.Matrix
}

// Settle moves the centre to the σ that is typical within the region, which is
// larger than without it if the region is far out. The iteration is EM's.
func (c *Centre) Settle(ctx context.Context, scale Scale) error {
	for range 50 {
		sigma := scale.Mode(c.confined(len(c.gaps)), c.squares()*c.Sigma*c.Sigma)
		change := math.Abs(math.Log(sigma / c.Sigma))
		if change*math.Sqrt(1+c.squares()) < 0.01 {
			break
		}
		if err := c.recentre(ctx, sigma); err != nil {
			return err
		}
	}
	return nil
}
