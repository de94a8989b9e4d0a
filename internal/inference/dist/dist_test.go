package dist

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const tolerance = 1e-12

var families = map[string]func(nu, sigma2 float64) Continuous{
	"normal":   func(_, _ float64) Continuous { return Normal{} },
	"t":        func(nu, _ float64) Continuous { return StudentT{nu} },
	"inv_chi2": func(nu, sigma2 float64) Continuous { return InvChi2{nu, sigma2} },
	"inv_chi":  func(nu, sigma2 float64) Continuous { return InvChi{nu, sigma2} },
}

// forEachRow reads a table with a header, whose rows are a name and then numbers.
// The tables hold values from mpmath at 50 digits or more, by hypergeometric
// functions or, above 2,000 degrees of freedom, by quadrature.
func forEachRow(t *testing.T, path string, check func(name string, v []float64)) {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	require.NoError(t, file.Close())
	for _, row := range rows[1:] {
		v := make([]float64, len(row)-1)
		for i, field := range row[1:] {
			v[i], err = strconv.ParseFloat(field, 64)
			require.NoError(t, err)
		}
		check(row[0], v)
	}
}

func assertClose(t *testing.T, want, got float64, what ...any) {
	t.Helper()
	ok := got == want || math.IsNaN(want) && math.IsNaN(got) || math.Abs(got/want-1) <= tolerance
	assert.True(t, ok, "%v = %v, want %v (off by %.1e)", what, got, want, got/want-1)
}

// Each row has the quantile x of p, and the two probabilities at x as it is rounded.
func TestQuantilesAndTails(t *testing.T) {
	forEachRow(t, "testdata/quantiles.csv", func(name string, v []float64) {
		d, p, x := families[name](v[0], v[1]), v[2], v[3]
		assertClose(t, x, d.Quantile(p), name, d, "Quantile", p)
		assertClose(t, v[4], d.CDF(x), name, d, "CDF", x)
		assertClose(t, v[5], d.Survival(x), name, d, "Survival", x)
	})
}

func TestFunctions(t *testing.T) {
	functions := map[string]func(a, b float64) float64{
		"erfcx":               func(x, _ float64) float64 { return Erfcx(x) },
		"log_gamma_ratio":     LogGammaRatio,
		"normal_survival":     func(x, _ float64) float64 { return Normal{}.Survival(x) },
		"normal_log_survival": func(x, _ float64) float64 { return Normal{}.LogSurvival(x) },
		"normal_log_pdf":      func(x, _ float64) float64 { return Normal{}.LogPDF(x) },
		"normal_quantile":     func(p, _ float64) float64 { return Normal{}.Quantile(p) },
		"t_log_survival":      func(nu, x float64) float64 { return StudentT{nu}.LogSurvival(x) },
		"inv_chi_mean":        func(nu, sigma2 float64) float64 { return InvChi{nu, sigma2}.Mean() },
		"inv_chi_sd":          func(nu, sigma2 float64) float64 { return InvChi{nu, sigma2}.SD() },
	}
	forEachRow(t, "testdata/functions.csv", func(name string, v []float64) {
		assertClose(t, v[2], functions[name](v[0], v[1]), name, v[:2])
	})
}

func TestMoments(t *testing.T) {
	nan := math.NaN()
	for _, tc := range []struct {
		d        Continuous
		mean, sd float64
	}{
		{Normal{}, 0, 1},
		{StudentT{1}, nan, nan},
		{StudentT{2}, 0, nan},
		{StudentT{4}, 0, math.Sqrt2},
		{InvChi2{2, 3}, nan, nan},
		{InvChi2{4, 3}, 6, nan},
		{InvChi2{12, 1e250}, 1.2e250, 0.6e250},
		{InvChi2{12, 1e-250}, 1.2e-250, 0.6e-250},
		{InvChi{1, 4}, nan, nan},
		{InvChi{2, 4}, 2 * math.SqrtPi, nan},
	} {
		assertClose(t, tc.mean, tc.d.Mean(), tc.d, "Mean")
		assertClose(t, tc.sd, tc.d.SD(), tc.d, "SD")
	}
}

// forEachDistribution sweeps the stated range of the parameters, and more degrees of freedom.
func forEachDistribution(check func(name string, d Continuous)) {
	nus := []float64{1e30, 1e300}
	for nu := 0.01; nu < 1e15; nu *= 1.7 {
		nus = append(nus, nu)
	}
	for name, family := range families {
		for _, nu := range nus {
			for _, sigma2 := range []float64{1e-250, 3, 1e250} {
				d := family(nu, sigma2)
				check(fmt.Sprint(name, d), d)
			}
		}
	}
}

// The true quantile must lie within the tolerance of the one returned.
func TestQuantilesRiseAndInvertTheCDF(t *testing.T) {
	ps := []float64{5e-324, 1e-300, 1e-100, 1e-20, 1e-6, 0.01, 0.1, 0.25, 0.26, 0.45, 0.55, 0.75, 0.9, 0.999, 1 - 1e-9, 1 - 0x1p-53}
	forEachDistribution(func(name string, d Continuous) {
		previous := math.Inf(-1)
		for _, p := range ps {
			x := d.Quantile(p)
			lo, hi := x-tolerance*math.Abs(x), x+tolerance*math.Abs(x)
			if math.IsInf(x, 0) {
				lo, hi = math.Nextafter(x, math.Inf(-1)), math.Nextafter(x, math.Inf(1))
			}
			brackets := d.CDF(lo) <= p && p <= d.CDF(hi)
			if p > 0.5 {
				brackets = d.Survival(hi) <= 1-p && 1-p <= d.Survival(lo)
			}
			if !(x >= previous && (brackets || p < minNormal)) {
				t.Errorf("%s: Quantile(%v) = %v, after %v, has CDF %v", name, p, x, previous, d.CDF(x))
			}
			previous = x
		}
	})
}

func TestCDFRisesFromZeroToOne(t *testing.T) {
	xs := []float64{math.Inf(-1), -math.MaxFloat64, -1e100, -3, -1e-200, 0}
	for x := 5e-324; x < math.MaxFloat64; x *= 1e7 {
		xs = append(xs, x)
	}
	xs = append(xs, math.MaxFloat64, math.Inf(1))
	forEachDistribution(func(name string, d Continuous) {
		previous := 0.0
		for _, x := range xs {
			p := d.CDF(x)
			if !(p >= previous-tolerance && math.Abs(p+d.Survival(x)-1) < 1e-15) {
				t.Errorf("%s: CDF(%v) = %v, after %v, with Survival %v", name, x, p, previous, d.Survival(x))
			}
			previous = p
		}
		assert.Equal(t, []float64{0, 1}, []float64{d.CDF(xs[0]), previous}, name)
	})
}

// Below the stated range accuracy fades, but answers must still be numbers in order.
func TestTinyDegreesOfFreedom(t *testing.T) {
	for name, family := range families {
		for _, nu := range []float64{1e-3, 1e-6, 1e-20, 1e-300} {
			d, previous := family(nu, 1), math.Inf(-1)
			for _, p := range []float64{1e-300, 1e-100, 1e-6, 0.025, 0.5, 0.975} {
				x := d.Quantile(p)
				assert.True(t, x >= previous && d.CDF(x) >= 0, "%s%v: Quantile(%v) = %v, after %v", name, d, p, x, previous)
				previous = x
			}
		}
	}
}

func TestEndsAndArgumentsOutOfRange(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for name, least := range map[string]float64{"normal": -inf, "t": -inf, "inv_chi2": 0, "inv_chi": 0} {
		d := families[name](5, 2)
		for p, want := range map[float64]float64{0: least, 1: inf, -0.1: nan, 1.1: nan, nan: nan} {
			assertClose(t, want, d.Quantile(p), name, "Quantile", p)
		}
		assertClose(t, nan, d.CDF(nan), name, "CDF")
	}
}

func TestSymmetryIsExact(t *testing.T) {
	for _, d := range []interface {
		Continuous
		LogCDF(x float64) float64
	}{Normal{}, StudentT{0.01}, StudentT{7}, StudentT{1e15}} {
		assert.Zero(t, d.Quantile(0.5))
		assert.Equal(t, 0.5, d.CDF(0))
		assert.Equal(t, -d.Quantile(0.125), d.Quantile(0.875))
		assertClose(t, math.Log(d.Survival(2)), d.LogCDF(-2), d, "LogCDF")
	}
}

func BenchmarkQuantile(b *testing.B) {
	ps := []float64{0.025, 0.5, 0.975}
	for _, name := range []string{"t", "inv_chi2"} {
		for _, nu := range []float64{0.01, 1, 3, 10, 30, 1e3, 1e15} {
			b.Run(fmt.Sprintf("%s/nu=%g", name, nu), func(b *testing.B) {
				d := families[name](nu, 1)
				for i := 0; b.Loop(); i++ {
					d.Quantile(ps[i%len(ps)])
				}
			})
		}
	}
}
