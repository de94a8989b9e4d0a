package truncated

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"credence/internal/inference/random"
)

// maxZ is the tolerance of Monte Carlo checks, in standard errors.
const maxZ = 5

var inf = math.Inf(1)

// intervals reach every branch. The values are from the closed forms, in mpmath at 120 digits.
var intervals = []struct {
	interval
	tilt, logMass, mean, variance float64
}{
	{interval{-inf, inf}, 1.5, 1.125, 1.5, 1.0},
	{interval{0, inf}, 0, -0.693147180559945, 0.797884560802865, 0.363380227632419},
	{interval{0, inf}, 0.39, -0.352072264097477, 0.957300422946372, 0.456923065175782},
	{interval{0, inf}, 3, 4.49864919003525, 3.00443783904213, 0.986666788458259},
	{interval{0, inf}, -2, -1.78318433368203, 0.373215532822841, 0.114279100414081},
	{interval{0, inf}, -5.5, -2.65437635262526, 0.171410313897306, 0.0278617778544462},
	{interval{0, inf}, -40, -4.60844201375379, 0.0249688472072637, 0.000622668378591389},
	{interval{0, inf}, -1e8, -19.339619277157, 1.0e-8, 9.99999999999999e-17},
	{interval{-inf, 0.5}, 9, 1.30260357178233, 0.385404679834827, 0.0128076911922721},
	{interval{-1, 1}, 0.2, -0.375898616463977, 0.0581056976691718, 0.289338865561547},
	{interval{-0.1, 2.5}, 0.4, -0.315121724741153, 0.85736732021755, 0.392360568440044},
	{interval{0, 0.2}, -1, -2.63302883216251, 0.0963411630355754, 0.00332087039852255},
	{interval{0, 1}, -3, -2.13146778653823, 0.260454285590021, 0.0492777937773931},
	{interval{-1e-9, 2e-9}, 7, -20.543592077983, 5.0000000525e-10, 7.5e-19},
	{interval{0, 0.01}, -300, -6.67379693355739, 0.00280935406712111, 5.59693882873618e-6},
	{interval{-30, 20}, 2, 2.0, 2.0, 1.0},
}

func TestIntervalsMatchHighPrecision(t *testing.T) {
	for _, want := range intervals {
		mean, variance := want.moments(want.tilt)
		assert.InDelta(t, want.logMass, want.interval.logMass(want.tilt), 1e-7, "%v", want)
		assert.InDelta(t, want.mean, mean, 1e-9*math.Sqrt(want.variance), "%v", want)
		assert.InEpsilon(t, want.variance, variance, 1e-9, "%v", want)
	}
}

func TestBalanceFindsTheTiltThatGivesAMean(t *testing.T) {
	for _, want := range intervals {
		tilt, variance := want.shifted(want.mean).balance()
		assert.InDelta(t, want.tilt-want.mean, tilt, 1e-7/math.Sqrt(want.variance), "%v", want)
		assert.InEpsilon(t, want.variance, variance, 1e-6, "%v", want)
	}
}

func TestDrawsHaveTheIntervalsMoments(t *testing.T) {
	const draws, mostKurtosis = 200_000, 9 // an exponential's
	rng := random.New(1)
	for _, want := range intervals {
		var first, second float64
		inside := true
		for range draws {
			x := Draw(rng, want.lo, want.hi, want.tilt)
			z := (x - want.mean) / math.Sqrt(want.variance)
			first, second, inside = first+z/draws, second+z*z/draws, inside && want.holds(x)
		}
		assert.True(t, inside, "%v", want)
		assert.InDelta(t, 0, first, maxZ/math.Sqrt(draws), "%v", want)
		assert.InDelta(t, 1, second, maxZ*math.Sqrt((mostKurtosis-1.0)/draws), "%v", want)
	}
}
