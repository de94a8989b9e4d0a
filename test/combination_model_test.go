package test

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// combination is a random regression request. Its seed fixes all but its units.
type combination struct {
	units
	rows      []object
	formula   string
	names     []string           // the fixed coefficients
	taus      []string           // the keys of the group terms' τ's
	truth     map[string]float64 // what made the data, in plain units
	size      float64            // of y, in plain units
	looseness float64            // about how much the predictors widen the coefficients' sds
	condition float64            // about how much the data magnify rounding
	sharpness float64            // the reciprocal of the narrowest prior's sd, in plain units

	noise                    object
	matrix                   string // the field of noise that takes a matrix, if any
	correlation              float64
	prior                    object
	equalities, inequalities []string
	pins, walls              []affine // what those say is 0, and is not negative

	query      object
	derived    map[string]affine
	hypotheses [][]affine // each says that none of these is negative
	contenders []affine   // the highest is best
}

func newCombination(seed uint64, u units) *combination {
	d, c := newDice(seed, 1), &combination{units: u}
	c.drawRows(d)
	hasDefault, hasSet := d.chance(0.35), len(c.names) > 2 && d.chance(0.15)
	if hasDefault || hasSet { // These give one sd to coefficients of x and to others.
		c.x = 1
	}
	c.convertRows()
	c.drawNoise(d)
	c.drawPriors(d, hasDefault, hasSet)
	c.drawConstraints(d)
	c.drawQuery(d)
	return c
}

// model is the request's definition, for rows in the given order.
func (c *combination) model(rows []object) object {
	model := object{"formula": c.formula, "noise": c.noise, "prior": c.prior, "constraints": append(c.pinsStated(), c.inequalities...)}
	if c.matrix != "" {
		model["noise"] = c.noiseMatrix(rows)
	}
	if len(c.complete()) < len(c.rows) {
		model["missing"] = "drop"
	}
	return model
}

func (c *combination) pinsStated() []string { return append([]string{}, c.equalities...) }

func (c *combination) drawNoise(d dice) {
	c.noise = oneOf(d, object{}, object{}, object{}, object{"weights": "w"}, object{"sd": "se"}, object{"sd": c.y}, object{"sd": "se", "weights": "w"},
		object{"groups": "f"}, object{"groups": "f", "weights": "w"}, object{"groups": oneOf(d, "g", "h")})
	if c.taus == nil && len(c.rows) < 30 && c.noise["groups"] == nil && d.chance(0.3) {
		c.correlation = oneOf(d, -0.5, 0.5, 0.99)
		c.matrix = c.matrixField()
	}
}

func (c *combination) matrixField() string {
	if c.noise["sd"] != nil {
		return "covariance"
	}
	return "relative_covariance"
}

// noiseMatrix states the noise of one group as a matrix: an autoregression in t.
func (c *combination) noiseMatrix(rows []object) object {
	sd := func(row object) float64 {
		sd, isNumber := c.noise["sd"].(float64)
		if se, ok := row["se"].(float64); ok && c.noise["sd"] == "se" {
			sd = se
		} else if !isNumber {
			sd = 1
		}
		if w, ok := row["w"].(float64); ok && c.noise["weights"] != nil {
			sd /= math.Sqrt(w)
		}
		return sd
	}
	matrix := make([][]float64, len(rows))
	for i, a := range rows {
		for _, b := range rows {
			matrix[i] = append(matrix[i], sd(a)*sd(b)*math.Pow(c.correlation, math.Abs(a["t"].(float64)-b["t"].(float64))))
		}
	}
	return object{c.matrixField(): matrix}
}

// affine is a function of the coefficients, in the unit of y.
type affine struct {
	names    []string
	weights  []float64
	constant float64
}

func (a affine) plus(constant float64) affine {
	return affine{a.names, a.weights, a.constant + constant}
}

func (a affine) minus(b affine) affine {
	a = affine{slices.Concat(a.names, b.names), slices.Clone(a.weights), a.constant - b.constant}
	for _, weight := range b.weights {
		a.weights = append(a.weights, -weight)
	}
	return a
}

func (a affine) String() string {
	var text strings.Builder
	for i, name := range a.names {
		fmt.Fprintf(&text, " %+g * %s", a.weights[i], name)
	}
	if a.constant != 0 {
		fmt.Fprintf(&text, " %+g", a.constant)
	}
	return strings.TrimLeft(text.String(), " +")
}

// sum adds coefficients.
func (c *combination) sum(names ...string) affine {
	a := affine{names: names}
	for _, name := range names {
		a.weights = append(a.weights, c.y/c.of(name))
	}
	return a
}

// nameable lists the fixed coefficients and, at times, a few group effects.
func (c *combination) nameable(d dice) []string {
	if c.taus == nil || d.chance(0.7) {
		return c.names
	}
	return slices.Concat(c.names, someOf(d, 3, c.effects(oneOf(d, c.taus...))))
}

// drawAffine returns a coefficient, a contrast or a longer sum, with its true value.
func (c *combination) drawAffine(d dice) (a affine, truth float64) {
	a = c.sum(someOf(d, oneOf(d, 1, 1, 2, 2, 3), c.nameable(d))...)
	for i, name := range a.names {
		weight := oneOf(d, 1, 1, -1, -1, 0.3)
		a.weights[i] *= weight
		truth += weight * c.truth[name] * c.y
	}
	return a, truth
}

func (c *combination) drawScale(d dice, unit float64) object {
	unit *= oneOf(d, 1, 1, 1, 0.05, 20)
	if d.chance(0.1) {
		return oneOf(d, object{"family": "flat"}, object{"family": "flat"}, object{"family": "inv_chi2", "nu": oneOf(d, -2, -0.5, 0), "sigma2": 0})
	}
	return oneOf(d, object{"family": "inv_chi2", "nu": oneOf(d, 0.5, 3, 3, 50), "sigma2": unit * unit}, object{"family": "half_t", "nu": oneOf(d, 1, 3, 7), "scale": unit},
		object{"family": "half_normal", "scale": 3 * unit}, object{"family": "inv_chi2", "nu": 4, "sigma2": unit * unit}, object{"family": "fixed", "sd": unit})
}

func (c *combination) drawPriors(d dice, hasDefault, hasSet bool) {
	coefficients, tau, sdUnit := object{}, object{}, c.y
	c.prior = object{"coefficients": coefficients, "tau": tau}
	if c.noise["sd"] == nil && d.chance(0.7) {
		c.prior["sigma"] = c.drawScale(d, c.y)
	}
	if c.noise["groups"] == "f" && d.chance(0.3) {
		c.prior["group_sigma"] = object{oneOf(d, "a", "c"): c.drawScale(d, c.y)}
	}
	if c.noise["sd"] == nil && c.noise["groups"] == nil && d.chance(0.3) {
		c.prior["relative_to_sigma"], sdUnit = true, 1
	}
	normal := func(near float64) object {
		miss, sd := oneOf(d, 0.1, 0.1, 1, -4, 20), oneOf(d, 1e-6, 0.05, 1, 1, 1, 3, 20, 1e4)
		c.sharpness = max(c.sharpness, 1/sd)
		return object{"mean": near + c.y*miss, "sd": sdUnit * sd}
	}
	for range oneOf(d, 0, 0, 1, 2, 4) {
		a, truth := c.drawAffine(d)
		prior := normal(truth)
		if coefficients[a.String()] = prior; d.chance(0.1) {
			prior["sd"] = 0
		}
	}
	if hasDefault {
		if c.prior["default"] = normal(0); slices.Contains(c.names, "Intercept") && d.chance(0.7) {
			coefficients["Intercept"] = normal(c.y * c.truth["Intercept"])
		}
	}
	if d.chance(0.2) {
		c.prior["joint"] = c.drawJoint(d, sdUnit)
	}
	keys := c.taus
	if hasSet {
		set := object{"coefficients": someOf(d, oneOf(d, 2, 3, 6), c.names[d.IntN(2):])}
		if d.chance(0.5) {
			set["mu"] = normal(0)
		}
		c.prior["hierarchical"], keys = object{"s": set}, append([]string{"s"}, keys...)
	}
	for _, key := range keys {
		if d.chance(0.4) {
			tau[key] = c.drawScale(d, c.of(key))
		}
	}
}

// drawJoint makes a covariance or a precision from a root of whole numbers, which may have too few columns.
func (c *combination) drawJoint(d dice, sdUnit float64) object {
	names, field := someOf(d, oneOf(d, 2, 3, 7), c.nameable(d)), oneOf(d, "covariance", "precision")
	rank, root, mean := max(1, len(names)-oneOf(d, 0, 0, 1, 2)), make([][]float64, len(names)), []float64{}
	for i, name := range names {
		unit := sdUnit * c.of(name) / c.y
		if field == "precision" {
			unit = 1 / unit
		}
		for range rank {
			root[i] = append(root[i], unit*oneOf(d, -2.0, -1, 0, 1, 3))
		}
		mean = append(mean, c.of(name)*(c.truth[name]+d.NormFloat64()))
	}
	matrix := make([][]float64, len(names))
	for i := range matrix {
		for j := range names {
			matrix[i] = append(matrix[i], floats.Dot(root[i], root[j]))
		}
	}
	return object{"names": names, "mean": mean, field: matrix}
}

func (c *combination) drawConstraints(d dice) {
	if d.chance(0.15) {
		a, truth := c.drawAffine(d)
		value := truth + c.y*oneOf(d, 0.1, -2)
		c.equalities = []string{oneOf(d, fmt.Sprintf("%v = %g", a, value), fmt.Sprintf("%g <= %v <= %[1]g", value, a))}
		c.pins = []affine{a.plus(-value)}
	}
	if (c.taus != nil || c.prior["hierarchical"] != nil) && d.chance(0.8) { // Each of the others costs as much as twenty models.
		return
	}
	state := func(text string, walls ...affine) {
		c.inequalities, c.walls = append(c.inequalities, text), append(c.walls, walls...)
	}
	for range oneOf(d, 0, 0, 0, 0, 1, 1, 2, 3) {
		a, truth := c.drawAffine(d)
		low := truth + c.y*oneOf(d, -3, -1, -0.3, -0.3, 0, 0.3, 3, 30)*(0.5+d.Float64())
		switch high := low + c.y*oneOf(d, 1e-4, 0.5, 5); d.IntN(7) {
		case 0:
			state(fmt.Sprintf("%g <= %v <= %g", low, a, high), a.plus(-low), affine{constant: high}.minus(a))
		case 1: // with one that it implies, and itself again
			state(fmt.Sprintf("%v > %g & %[1]v >= %[3]g & %[2]g <= %[1]v", a, low, low-c.y), a.plus(-low))
		case 2:
			names := someOf(d, oneOf(d, 2, 3, 6), c.nameable(d))
			for i := 1; i < len(names); i++ {
				lower, upper := c.sum(names[i-1]), c.sum(names[i])
				state(fmt.Sprintf("%v <= %v", lower, upper), upper.minus(lower))
			}
		case 3:
			for _, name := range someOf(d, 3, c.names) {
				state(name+" >= 0", c.sum(name))
			}
		default:
			state(fmt.Sprintf("%v >= %g", a, low), a.plus(-low))
		}
	}
	if slices.Contains(c.taus, "x:g") && slices.Contains(c.names, "x") && d.chance(0.25) {
		low := c.y * (c.truth["x"] + oneOf(d, -3, -0.5, 0.5))
		state(fmt.Sprintf("%v >= %g", c.sum("x", "x:g[*]"), low))
		for _, effect := range c.effects("x:g") {
			c.walls = append(c.walls, c.sum("x", effect).plus(-low))
		}
	}
}

func (c *combination) drawQuery(d dice) {
	c.query, c.derived = object{}, map[string]affine{}
	if d.chance(0.5) {
		a, truth := c.drawAffine(d)
		c.derived["gap"] = a.plus(-truth)
		c.query["derived"] = object{"gap": c.derived["gap"].String()}
	}
	var hypotheses []string
	for range oneOf(d, 0, 1, 2) {
		var parts []string
		var walls []affine
		for range oneOf(d, 1, 1, 2) {
			a, truth := c.drawAffine(d)
			low := truth + c.y*d.NormFloat64()/3
			parts, walls = append(parts, fmt.Sprintf("%v > %g", a, low)), append(walls, a.plus(-low))
		}
		hypotheses, c.hypotheses = append(hypotheses, strings.Join(parts, " & ")), append(c.hypotheses, walls)
		c.query["hypotheses"] = hypotheses
	}
	if d.chance(0.25) {
		var among []string
		goal := oneOf(d, "max", "min")
		for range oneOf(d, 2, 3) {
			a, truth := c.drawAffine(d)
			a = a.plus(c.y*d.NormFloat64()/3 - truth)
			if among = append(among, a.String()); goal == "min" {
				a = affine{}.minus(a)
			}
			c.contenders = append(c.contenders, a)
		}
		c.query["compare"] = object{"among": among, "goal": goal}
	}
	if rows := c.complete(); d.chance(0.4) {
		other := with(oneOf(d, rows...), object{"x": oneOf(d, rows...)["x"]})
		if c.noise["groups"] == nil || c.noise["groups"] == "f" {
			other = with(other, oneOf(d, object{}, object{"g": 50}, object{"h": "new"}))
		}
		c.query["predict"] = object{"rows": []object{oneOf(d, rows...), other}}
	}
}
