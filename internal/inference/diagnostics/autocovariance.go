package diagnostics

import (
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"

	"credence/internal/inference/kernel"
)

// directLags is about how many lags cost as much, one by one, as all of them do by FFT.
const directLags = 512

// autocovariance gives the mean, over centred chains of equal length, of their
// autocovariances with the length as divisor. It computes them as they are asked for.
type autocovariance struct {
	series []float64
	length int

	transformed     bool
	fft             *fourier.FFT
	sums            []float64 // of lagged products, once transformed
	spectrum, power []complex128
}

func (a *autocovariance) load(series []float64, length int) {
	a.series, a.length, a.transformed = series, length, false
}

func (a *autocovariance) at(lag int) float64 {
	if lag < directLags {
		sum := 0.0
		for chain := range slices.Chunk(a.series, a.length) {
			sum += kernel.Dot(chain[:a.length-lag], chain[lag:])
		}
		return sum / float64(len(a.series))
	}
	if !a.transformed {
		a.transform()
	}
	return a.sums[lag] / float64(len(a.sums)) / float64(len(a.series))
}

// transform inverts the sum of the chains' power spectra, which leaves the sums
// multiplied by the transform's size. Padding stops the lags from wrapping round.
func (a *autocovariance) transform() {
	size := 1 << bits.Len(uint(2*a.length-1))
	if len(a.sums) != size {
		a.fft, a.sums = fourier.NewFFT(size), resize(a.sums, size)
		a.spectrum, a.power = resize(a.spectrum, size/2+1), resize(a.power, size/2+1)
	}
	padded := a.sums
	clear(padded)
	clear(a.power)
	for chain := range slices.Chunk(a.series, a.length) {
		copy(padded, chain)
		for i, z := range a.fft.Coefficients(a.spectrum, padded) {
			a.power[i] += complex(real(z)*real(z)+imag(z)*imag(z), 0)
		}
	}
	a.fft.Sequence(a.sums, a.power)
	a.transformed = true
}
