package truncated

import (
	"math"

	"credence/internal/inference/kernel"
	"credence/internal/inference/random"
)

// Line is the density proportional to exp(Slope·t − Precision·t²/2) on [Lo, Hi].
type Line struct{ Precision, Slope, Lo, Hi float64 }

// Draw samples t.
func (l Line) Draw(rng *random.Stream) float64 {
	root := math.Sqrt(l.Precision)
	return interval{l.Lo, l.Hi}.scaled(root).draw(rng, l.Slope/root) / root
}

// LogDensity is normalised, but for a term of log √2π.
func (l Line) LogDensity(t float64) float64 {
	// Measuring from the peak keeps the digits, however far that is from 0.
	root, peak := math.Sqrt(l.Precision), min(max(l.Slope/l.Precision, l.Lo), l.Hi)
	z, tilt := (t-peak)*root, (l.Slope-peak*l.Precision)/root
	return z*(tilt-z/2) + math.Log(root) - interval{l.Lo, l.Hi}.shifted(peak).scaled(root).logMass(tilt)
}

// Chord returns the least and the most multiples of a direction that may be added to Y, within the walls.
func (w *Walk) Chord(p *Position, direction []float64) (lo, hi float64) {
	w.Locate(p)
	rates := make([]float64, len(p.room))
	kernel.Combine(rates, w.rates, direction)
	steps := reach(rates, p.room, 1)
	return steps.lo, steps.hi
}
