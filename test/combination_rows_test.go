package test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// units are those of the columns y and x.
type units struct{ y, x float64 }

var (
	plainUnits = units{1, 1}
	namesX     = regexp.MustCompile(`\bx\b`)
)

// of returns the unit of a reported quantity.
func (u units) of(name string) float64 {
	switch {
	case strings.HasPrefix(name, "cor["):
		return 1
	case strings.HasPrefix(name, "sigma2"):
		return u.y * u.y
	case namesX.MatchString(name):
		return u.y / u.x
	}
	return u.y
}

// dice make a combination's choices.
type dice struct{ *rand.Rand }

func newDice(seed, purpose uint64) dice { return dice{rand.New(rand.NewPCG(seed, purpose))} }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func shuffled[T any](d dice, values []T) []T {
	values = slices.Clone(values)
	d.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	return values
}

func someOf[T any](d dice, most int, values []T) []T {
	return shuffled(d, values)[:min(most, len(values))]
}

func with(parts ...object) object {
	all := object{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

// fixedParts are right sides of formulas, each with its coefficients.
var fixedParts = [][2]string{
	{"1", "Intercept"},
	{"0 + x", "x"},
	{"x + z", "Intercept x z"},
	{"x + z + f", "Intercept x z f[b] f[c]"},
	{"x * f + z", "Intercept x f[b] f[c] z x:f[b] x:f[c]"},
	{"0 + f", "f[a] f[b] f[c]"},
	{"0 + f + x + z", "f[a] f[b] f[c] x z"},
	{"0 + f + f:x", "f[a] f[b] f[c] f[a]:x f[b]:x f[c]:x"},
	{"x + log(z) + f", "Intercept x log(z) f[b] f[c]"},
	{"x * z + I(z^2)", "Intercept x z I(z^2) x:z"},
	{"0 + factor(k) + x", "k[8] k[9] k[10] k[11] k[12] k[13] x"},
}

// groupParts are group terms, each with the keys of its τ's. The dearer come later, and are taken less often.
var groupParts = [][2]string{
	{"(1 | g)", "g"},
	{"(0 + x | g)", "x:g"},
	{"(1 + x || g)", "g x:g"},
	{"(1 | g/h)", "g g:h"},
	{"(1 | g) + (1 | h)", "g h"},
	{"(1 + x | g)", "g x:g"},
	{"(1 + x | g) + (1 | h)", "g x:g h"},
	{"(1 + x + z | g)", "g x:g z:g"},
}

var namePart = regexp.MustCompile(`g:h\[[^]]*]|[^:]+`)

// designValue is a row's entry in the column of a coefficient or a group effect.
func designValue(name string, row object) float64 {
	value := 1.0
	for _, part := range namePart.FindAllString(name, -1) {
		switch column, _, isLevel := strings.Cut(part, "["); {
		case isLevel && part != effectIn(column, row):
			return 0
		case isLevel || part == "Intercept":
		case part == "log(z)":
			value *= math.Log(row["z"].(float64))
		case part == "I(z^2)":
			value *= row["z"].(float64) * row["z"].(float64)
		default:
			value *= row[part].(float64)
		}
	}
	return value
}

// effectIn names a row's level of a factor, or its effect under the τ of that key.
func effectIn(key string, row object) string {
	if key == "g:h" {
		return fmt.Sprintf("g:h[%v:%v]", row["g"], row["h"])
	}
	return fmt.Sprintf("%s[%v]", key, row[key[len(key)-1:]])
}

// effects lists the group effects under a τ.
func (c *combination) effects(key string) (names []string) {
	for _, row := range c.complete() {
		names = append(names, effectIn(key, row))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// complete returns the rows that have no missing value.
func (c *combination) complete() []object {
	return slices.DeleteFunc(slices.Clone(c.rows), func(row object) bool { return row["y"] == nil })
}

// drawRows makes the formula and its data, in plain units.
func (c *combination) drawRows(d dice) {
	fixed := oneOf(d, fixedParts...)
	response := oneOf(d, "y ~ ", "y ~ ", "y ~ ", "y ~ ", "I(y - o) ~ ", "y ~ offset(o) + ")
	c.formula, c.names = response+fixed[0], strings.Fields(fixed[1])
	if d.chance(0.3) {
		part := groupParts[min(d.IntN(len(groupParts)), d.IntN(len(groupParts)))]
		c.formula, c.taus = c.formula+" + "+part[0], strings.Fields(part[1])
	}
	c.drawPredictors(d)
	c.names = slices.DeleteFunc(c.names, func(name string) bool {
		return name[0] == 'k' && !slices.ContainsFunc(c.rows, func(row object) bool { return effectIn("k", row) == name })
	})
	c.drawResponse(d, response != "y ~ ")
	for range oneOf(d, 0, 0, 0, 1, 4) { // A level that only a dropped row has is no level.
		c.rows = append(c.rows, with(oneOf(d, c.rows...), object{"t": float64(len(c.rows)), "y": nil},
			oneOf(d, object{}, object{"x": nil}, object{"f": nil, "g": nil}, object{"f": "A", "g": 99.0}, object{"w": nil, "se": nil})))
	}
}

func (c *combination) drawPredictors(d dice) {
	c.rows = make([]object, oneOf(d, 3, 5, 8, 14, 14, 25, 40, 40, 120))
	groups, skewed, tinyLevel, coarse := oneOf(d, 1, 2, 3, 5, 5, 12), d.chance(0.3), d.chance(0.15), d.chance(0.4)
	others := 4
	if d.chance(0.04) { // enough for the data to settle each σ, or for the sparse methods
		c.rows = make([]object, 300)
		if c.taus != nil {
			groups, others = oneOf(d, 40, 150), 30
		}
	}
	shift, apart, weightRange := oneOf(d, 0, 0, 0, 0, 5, 1e4), oneOf(d, 1, 1, 1, 1, 1, 1, 1, 1e-2, 1e-5, 0), oneOf(d, 2.0, 2, 2, 100)
	for i := range c.rows {
		x, z, f, g := d.NormFloat64(), d.Float64(), i%3, d.IntN(groups)
		if coarse {
			x, z = math.Round(x), math.Round(2*z)
		}
		if z += 0.5; apart < 1 {
			z = 8 + x + apart*z
		}
		if tinyLevel && i > 2 {
			f = i % 2
		}
		if skewed {
			g = d.IntN(1 + g)
		}
		c.rows[i] = object{"t": float64(i), "x": shift + x, "z": z, "f": string(rune('a' + f)), "k": float64(8 + i%6), "g": float64(7 + g),
			"h": fmt.Sprint("h", d.IntN(others)), "o": d.NormFloat64(), "w": math.Pow(weightRange, float64(d.IntN(3)-1)), "se": oneOf(d, 0.5, 1, 2)}
	}
	c.looseness = max(shift, 10) / cmp.Or(apart, 1)
}

func (c *combination) drawResponse(d dice, offset bool) {
	level, tau, noise := oneOf(d, 0, 0, 0, 10, 1e3, 1e7), oneOf(d, 0, 0.3, 1, 5), oneOf(d, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1e-3, 1e-3, 0)
	unequal, outlier := oneOf(d, 1.0, 2, 10), oneOf(d, 0.0, 0, 0, 0, 30)
	c.truth = map[string]float64{}
	for _, name := range c.names {
		c.truth[name] = d.NormFloat64()
		if name == "Intercept" || !slices.Contains(c.names, "Intercept") && !namesX.MatchString(name) && name != "z" {
			c.truth[name] += level
		}
	}
	for i, row := range c.rows {
		y := noise * math.Pow(unequal, designValue("f[b]", row)) * d.NormFloat64()
		if i == 1 {
			y += noise * outlier
		}
		if offset {
			y += row["o"].(float64)
		}
		for _, name := range c.names {
			y += c.truth[name] * designValue(name, row)
		}
		for _, key := range c.taus {
			name := effectIn(key, row)
			if _, drawn := c.truth[name]; !drawn {
				c.truth[name] = tau * d.NormFloat64()
			}
			y += c.truth[name] * designValue(name, row)
		}
		row["y"], c.size = y, max(c.size, math.Abs(y), 1)
	}
	c.condition = max(c.looseness, c.size) / cmp.Or(noise, 1)
}

// convertRows puts the rows in the combination's units.
func (c *combination) convertRows() {
	for _, row := range c.rows {
		for column, unit := range map[string]float64{"y": c.y, "o": c.y, "se": c.y, "x": c.x} {
			if value, ok := row[column].(float64); ok {
				row[column] = unit * value
			}
		}
	}
}
