package quadrature

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

func (d *Density) moment(power float64) float64 {
	values := make([]float64, len(d.Nodes))
	for i, u := range d.Nodes {
		values[i] = math.Exp(power * u)
	}
	return d.Expect(values, power)
}

// If exp(−2u) is χ²(ν), then E exp(pu) = 2^(−p/2)·Γ((ν−p)/2)/Γ(ν/2).
func TestMomentsOfPowerLawTails(t *testing.T) {
	for _, nu := range []float64{0.3, 1.02, 2.5, 4.01, 30} {
		d, err := New(func(u float64) float64 { return -nu*u - math.Exp(-2*u)/2 }, nu)
		require.NoError(t, err)
		assert.InDelta(t, math.Log(math.Pow(2, nu/2-1)*math.Gamma(nu/2)), d.LogMass, 1e-8)
		for _, power := range []float64{1, 2, 4} {
			if power < nu {
				assert.InEpsilon(t, math.Pow(2, -power/2)*math.Gamma((nu-power)/2)/math.Gamma(nu/2), d.moment(power), 1e-8)
			} else {
				assert.True(t, math.IsNaN(d.moment(power)))
			}
		}
	}
}

func TestQuantilesOfNarrowAndDistantPeaks(t *testing.T) {
	left, right := distuv.Normal{Mu: -3.1, Sigma: 1e-4}, distuv.Normal{Mu: 11.4, Sigma: 3e-3}
	d, err := New(func(u float64) float64 {
		return max(math.Log(0.3)+left.LogProb(u), math.Log(0.7)+right.LogProb(u)) + 5
	}, math.Inf(1))
	require.NoError(t, err)
	assert.InDelta(t, 5, d.LogMass, 1e-9)
	cdf, inverse := func(u float64) float64 { return 0.3*left.CDF(u) + 0.7*right.CDF(u) }, d.Inverse()
	for _, p := range []float64{1e-9, 0.01, 0.29, 0.31, 0.5, 0.999} {
		assert.InEpsilon(t, p, cdf(d.Quantile(p)), 1e-6)
	}
	for p := 1e-4; p < 1; p += 1e-3 {
		require.InDelta(t, p, cdf(inverse.At(p)), 2e-6)
	}
}

func TestADensityTooWideToHoldIsRefused(t *testing.T) {
	_, err := New(func(u float64) float64 { return -0.01*u - math.Exp(-2*u) }, 0.01)
	require.ErrorIs(t, err, errSpread)
}

func TestFarQuantiles(t *testing.T) {
	normal, err := New(distuv.Normal{Mu: 1, Sigma: 0.1}.LogProb, math.Inf(1))
	require.NoError(t, err)
	// The logistic's tails go on past the reach.
	logistic, err := New(func(u float64) float64 { return -2 * math.Log(math.Cosh(u/2)) }, 1)
	require.NoError(t, err)
	for _, p := range []float64{1e-300, 1e-100, 1e-52, 1e-25, 1e-11, 1 - 1e-15} {
		assert.InEpsilon(t, min(p, 1-p), math.Erfc(math.Abs(normal.Quantile(p)-1)/0.1/math.Sqrt2)/2, 1e-6)
		assert.InDelta(t, math.Log(p/(1-p)), logistic.Quantile(p), 1e-6)
	}
}
