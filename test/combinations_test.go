package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// combination is a random model with its rows. Its seed fixes all but the unit of y.
type combination struct {
	model object
	rows  []object
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func newCombination(seed uint64, unit float64) combination {
	rng := rand.New(rand.NewPCG(seed, 1))
	chance := func(p float64) bool { return rng.Float64() < p }
	c := combination{rows: make([]object, oneOf(rng, 6, 14, 40, 150))}
	offset, groups, tau := oneOf(rng, 0, 0, 1e3), oneOf(rng, 2, 5, 25), oneOf(rng, 0, 0.3, 3)
	for i := range c.rows {
		x, z, f, g, h := rng.NormFloat64(), rng.Float64(), i%3, rng.IntN(groups), rng.IntN(4)
		y := offset + x - z + float64(f)/2 + tau*(math.Sin(float64(7*g))+x*math.Cos(float64(g))/3) + float64(h)/3 + (1+float64(f)/2)*rng.NormFloat64()
		c.rows[i] = object{"y": unit * y, "x": x, "z": z, "f": string(rune('a' + f)), "g": g, "h": fmt.Sprint("h", h), "w": 0.2 + rng.Float64(), "se": unit * (1 + z)}
	}

	fixed := oneOf(rng, "x + z + f", "x * f + z", "0 + f + x + z")
	effects := oneOf(rng, "", "", "", "", " + (1 | g)", " + (1 + x || g)", " + (1 + x | g)", " + (1 | g) + (1 | h)", " + (1 | g/h)")
	noise := oneOf(rng, object{}, object{}, object{"weights": "w"}, object{"sd": "se"}, object{"sd": unit}, object{"groups": "f"}, object{"groups": "f", "weights": "w"})
	scale := func() object {
		return oneOf(rng, object{"family": "inv_chi2", "nu": 3, "sigma2": unit * unit}, object{"family": "half_t", "nu": 2, "scale": unit},
			object{"family": "half_normal", "scale": 3 * unit}, object{"family": "flat"}, object{"family": "fixed", "sd": unit})
	}
	prior, coefficients, priorUnit := object{}, object{}, unit
	if noise["sd"] == nil && chance(0.6) {
		prior["sigma"] = scale()
	}
	if noise["sd"] == nil && noise["groups"] == nil && chance(0.3) {
		prior["relative_to_sigma"], priorUnit = true, 1
	}
	normal := func() object {
		return object{"mean": unit * oneOf(rng, 0.0, 1, -4), "sd": priorUnit * oneOf(rng, 0.05, 1, 1, 20)}
	}
	for _, target := range []string{"x", "x + z", "f[b] - f[c]"} {
		if chance(0.25) {
			coefficients[target] = normal()
		}
	}
	if prior["coefficients"] = coefficients; chance(0.3) {
		prior["default"] = normal()
	}
	if chance(0.2) {
		prior["hierarchical"] = object{"s": object{"coefficients": []string{"f[*]"}}}
	}
	if strings.Contains(effects, "| g") && chance(0.4) {
		prior["tau"] = object{"g": scale()}
	}
	constraints := []string{}
	for _, text := range []string{"x >= 0", "x <= 0", "f[c] <= f[b]", fmt.Sprintf("%g <= z <= %g", -unit/4, unit), fmt.Sprintf("x + z = %g", unit/8)} {
		if chance(0.12) {
			constraints = append(constraints, text)
		}
	}
	if strings.Contains(effects, "x |") && chance(0.2) {
		constraints = append(constraints, "x + x:g[*] >= 0")
	}
	c.model = object{"formula": "y ~ " + fixed + effects, "noise": noise, "prior": prior, "constraints": constraints}
	return c
}

func (c combination) csv() string {
	names := slices.Sorted(maps.Keys(c.rows[0]))
	lines := []string{strings.Join(names, ",")}
	for _, row := range c.rows {
		var fields []string
		for _, name := range names {
			fields = append(fields, fmt.Sprint(row[name]))
		}
		lines = append(lines, strings.Join(fields, ","))
	}
	return strings.Join(lines, "\n")
}

// checkedAt are the probabilities at which posteriors are compared. Quantiles exist however heavy the tails.
var checkedAt = []float64{0.1, 0.5, 0.9}

// ladder has those, and the bounds on each for two estimates whose effective sizes are at least leastESS.
func ladder() (quantiles []float64) {
	const maxZ = 6
	for _, p := range checkedAt {
		slack := maxZ * math.Sqrt(p*(1-p)*2/leastESS)
		quantiles = append(quantiles, p-slack, p, p+slack)
	}
	return quantiles
}

const leastESS = 1000

func with(parts ...object) object {
	all := object{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

func asked(method string, seed int) object {
	return object{"quantiles": ladder(), "sampling": object{"draws": 8000, "seed": seed, "method": method}}
}

// margins is what is compared of a summary.
type margins struct {
	Method     string
	Parameters map[string]struct {
		Quantiles map[string]float64
		Bulk      *float64 `json:"ess_bulk"`
		Tail      *float64 `json:"ess_tail"`
	}
}

func (r *reply) margins() (m margins) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal(r.ok().body, &m))
	return m
}

func (m margins) rung(name string, i int) float64 {
	return m.Parameters[name].Quantiles[strconv.FormatFloat(ladder()[i], 'g', -1, 64)]
}

func (m margins) mixed(name string) bool {
	p := m.Parameters[name]
	return p.Bulk == nil || p.Tail == nil || min(*p.Bulk, *p.Tail) >= leastESS
}

// agree holds the quantiles of a parameter to the reference's bounds, or to its very figures if neither is from draws.
func (m margins) agree(t *testing.T, what, name string, exact bool, quantile func(i int) float64) {
	for i := 1; i < 3*len(checkedAt); i += 3 {
		lo, hi, got := m.rung(name, i-1), m.rung(name, i+1), quantile(i)
		rounding := 1e-5*(hi-lo) + 1e-11*(1+math.Abs(got))
		if exact {
			lo, hi = m.rung(name, i), m.rung(name, i)
		}
		if !(lo-rounding <= got && got <= hi+rounding) {
			t.Errorf("%s: the %g quantile of %s is %g, outside [%g, %g]", what, ladder()[i], name, got, lo, hi)
		}
	}
}

// agreeWith takes another summary, in which y is in the given unit.
func (m margins) agreeWith(t *testing.T, what string, other margins, unit float64) {
	assert.ElementsMatch(t, slices.Collect(maps.Keys(m.Parameters)), slices.Collect(maps.Keys(other.Parameters)), what)
	for name, p := range m.Parameters {
		power := 1.0
		if strings.HasPrefix(name, "sigma2") {
			power = 2
		} else if strings.HasPrefix(name, "cor[") {
			power = 0
		}
		if m.mixed(name) && other.mixed(name) {
			m.agree(t, what, name, p.Bulk == nil && other.Parameters[name].Bulk == nil, func(i int) float64 { return other.rung(name, i) / math.Pow(unit, power) })
		}
	}
}

// CREDENCE_TEST_COMBINATIONS gives other seeds, as "from-to".
func TestWhatHoldsOfEveryModel(t *testing.T) {
	long(t)
	from, to := uint64(0), uint64(12)
	if seeds := os.Getenv("CREDENCE_TEST_COMBINATIONS"); seeds != "" {
		_, err := fmt.Sscanf(seeds, "%d-%d", &from, &to)
		require.NoError(t, err)
	}
	shared := newClient(t)
	for seed := from; seed < to; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { testCombination(t, &client{t, shared.url, shared.logs}, seed) })
	}
}

func testCombination(t *testing.T, c *client, seed uint64) {
	const route, unit = "/v1/regression", 1e-4
	g, small := newCombination(seed, 1), newCombination(seed, unit)
	data := func(rows []object) object { return object{"data": object{"rows": rows}} }
	stated, err := json.Marshal(with(g.model, asked("auto", 2)))
	require.NoError(t, err)
	t.Logf("%d rows, %s", len(g.rows), stated)

	first := c.post(route, with(g.model, data(g.rows), asked("auto", 1)))
	shuffled := slices.Clone(g.rows)
	rand.New(rand.NewPCG(seed, 2)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	others := map[string]*reply{
		"gibbs": c.post(route, with(g.model, data(g.rows), asked("gibbs", 1))),
		"file":  c.upload(route, "request", string(stated), "data", g.csv()),
		"units": c.post(route, with(small.model, data(small.rows), asked("auto", 3))),
	}
	if others["stored"] = c.put(theModel+"?reset=true", g.model); others["stored"].status < http.StatusBadRequest {
		for batch := range slices.Chunk(shuffled, 1+len(shuffled)/4) {
			c.post(adding, data(batch)).ok()
		}
		others["stored"] = c.post(asking, asked("auto", 4))
	}
	if first.status != http.StatusOK {
		require.Equal(t, http.StatusUnprocessableEntity, first.status, "%s", first.body)
		for _, other := range others {
			other.refused(first.status, first.at("code").(string))
		}
		return
	}

	want := first.margins()
	for what, other := range others {
		want.agreeWith(t, what, other.margins(), map[bool]float64{true: unit, false: 1}[what == "units"])
	}
	stream := c.post(route+"/draws?format=arrow", with(g.model, data(shuffled), asked("auto", 5))).draws()
	for name := range want.Parameters {
		if sorted := slices.Sorted(slices.Values(stream.columns[name])); want.mixed(name) {
			want.agree(t, "stream", name, false, func(i int) float64 { return sorted[int(ladder()[i]*float64(len(sorted)))] })
		}
	}
}
