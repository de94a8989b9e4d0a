package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

// Posteriors are compared by their quantiles, which exist however heavy the tails. A share p of n independent
// draws has the angle 2·asin √p, whose variance is 1/n whatever p is. So the ladder's rungs are at equal angles.
const rungs, rungAngle = 24, math.Pi / rungs

// checkedRungs are at about 0.1, 0.5 and 0.9.
var checkedRungs = []int{5, 12, 19}

func angle(p float64) float64 { return 2 * math.Asin(math.Sqrt(p)) }

func rungAt(i int) float64 { return (1 - math.Cos(float64(i)*rungAngle)) / 2 }

func rungKey(i int) string { return strconv.FormatFloat(rungAt(i), 'g', -1, 64) }

// figure is a summary of one quantity.
type figure struct {
	Mean, SD, MCSE *float64
	Quantiles      map[string]*float64
	Bulk           *float64 `json:"ess_bulk"`
	Tail           *float64 `json:"ess_tail"`
}

func (f *figure) rung(i int) float64 { return *f.Quantiles[rungKey(i)] }

// variance is that of the angle of a share of the draws; 0 if the figure is not from draws.
func (f *figure) variance() float64 {
	switch {
	case f.Bulk != nil && f.Tail != nil:
		return 1 / min(*f.Bulk, *f.Tail)
	case f.Bulk != nil: // A twentieth of the draws are one value.
		return 1
	}
	return 0
}

// angleTo returns how far up or down the ladder a value is from a rung. A part
// of a step is measured against the wider of it and the one before, so as not to overstate it.
func (f *figure) angleTo(from int, value float64) float64 {
	step, at := 1, from
	if value < f.rung(from) {
		step = -1
	}
	for ; 0 < at+step && at+step < rungs; at += step {
		width, left := math.Abs(f.rung(at+step)-f.rung(at)), math.Abs(value-f.rung(at))
		if left < width {
			return rungAngle * (float64((at-from)*step) + left/max(width, math.Abs(f.rung(at)-f.rung(at-step))))
		}
	}
	return rungAngle * float64((at-from)*step)
}

// chance is a probability, with the standard error that the reply gives it.
type chance struct{ p, mcse float64 }

// variance is that of its angle.
func (c chance) variance() float64 {
	if c.mcse == 0 {
		return 0
	}
	return c.mcse * c.mcse / max(c.p*(1-c.p), c.mcse)
}

// outcome is a summary or a refusal.
type outcome struct {
	Code, Detail, Method string
	N, Dropped, Draws    float64
	Parameters, Derived  map[string]*figure
	Predictions          []struct{ Expected, Observed *figure }
	Hypotheses           []struct{ Probability, MCSE float64 }
	Comparison           []struct {
		Best float64 `json:"probability_best"`
	}
	Constraints *struct {
		Log     *float64 `json:"log_probability"`
		Error   *float64 `json:"probability_rel_error"`
		Sampler string
	}
	Evidence  *float64             `json:"log_marginal_likelihood"`
	PriorUsed struct{ Tau object } `json:"prior_used"`
	Warnings  []struct{ Code string }

	figures map[string]*figure
	chances map[string]chance
	partial bool // it has only some of the figures
}

// outcome reads a summary, which must be sound in itself, or a refusal of the model. It returns it in plain units.
func (r *reply) outcome(u units) *outcome {
	r.t.Helper()
	require.Contains(r.t, []int{http.StatusOK, http.StatusUnprocessableEntity}, r.status, "%s", r.body)
	o := &outcome{figures: map[string]*figure{}, chances: map[string]chance{}}
	require.NoError(r.t, json.Unmarshal(r.body, o))
	maps.Copy(o.figures, o.Parameters)
	maps.Copy(o.figures, o.Derived)
	for i, p := range o.Predictions {
		if o.figures[fmt.Sprintf("y_mean[%d]", i+1)] = p.Expected; p.Observed != nil {
			o.figures[fmt.Sprintf("y_new[%d]", i+1)] = p.Observed
		}
	}
	for i, h := range o.Hypotheses {
		o.chances[fmt.Sprint("hypothesis ", i)] = chance{h.Probability, h.MCSE}
	}
	for i, contender := range o.Comparison {
		o.chances[fmt.Sprint("contender ", i)] = chance{p: contender.Best}
	}
	for name, f := range o.figures {
		quantiles := slices.Collect(maps.Values(f.Quantiles))
		if slices.Contains(quantiles, nil) || f.SD != nil && f.Mean == nil {
			r.t.Fatalf("%s lacks a figure that exists: %s", name, encoded(r.t, f))
		}
		for _, value := range append(quantiles, f.Mean, f.SD, f.MCSE) {
			if value != nil {
				*value /= u.of(name)
			}
		}
	}
	if o.Evidence != nil {
		*o.Evidence += o.N * math.Log(u.y)
	}
	return o
}

func (o *outcome) warns(code string) bool {
	return slices.Contains(o.Warnings, struct{ Code string }{code})
}

// variance is the greatest of its figures'.
func (o *outcome) variance() float64 {
	worst := 0.0
	if o.Draws > 0 {
		worst = 1 / o.Draws
	}
	for _, f := range o.figures {
		worst = max(worst, f.variance())
	}
	return worst
}

// discord is the worst of some differences, in standard errors.
type discord struct {
	count int
	z     float64
	what  string
}

// note takes a difference beyond rounding. With no standard error, any is infinitely many.
func (d *discord) note(excess, se float64, format string, args ...any) {
	if d.count++; !(excess <= d.z*se) {
		d.z, d.what = excess/se, fmt.Sprintf(format, args...)
	}
}

func (d *discord) same(what string, want, got any) {
	if want != got {
		d.note(1, 0, "%s is %v, not %v", what, got, want)
	}
}

// exceeds reports whether the worst of that many normal errors is so large less often than the given chance.
func (d *discord) exceeds(chance float64) bool {
	return !(d.z <= -distuv.UnitNormal.Quantile(chance/2/float64(max(d.count, 1))))
}

// rounding is the share of a posterior's spread that arithmetic may move it by:
// what quadrature is good to, and a thousand roundings that the data magnify.
func (c *combination) rounding() float64 { return 1e-6 + 1e3*0x1p-52*c.condition }

// regionRounding is the share of a region's log probability that arithmetic may move it by. That goes as a squared
// distance in sds, and the root that measures it holds its narrowest sd only to some roundings of its widest.
func (c *combination) regionRounding() float64 {
	return c.rounding() + 30*0x1p-52*c.looseness*c.sharpness
}

// compare holds an outcome to the reference, which has the whole ladder.
func (c *combination) compare(want, got *outcome) (d discord) {
	if want.Code != "" || got.Code != "" {
		if want.Code != got.Code {
			d.note(1, 0, "the refusal is %q (%s), not %q (%s)", got.Code, got.Detail, want.Code, want.Detail)
		}
		return d
	}
	for _, name := range slices.Sorted(maps.Keys(want.figures)) {
		if f := got.figures[name]; f != nil {
			c.compareFigures(&d, name, want.figures[name], f)
		} else if !got.partial {
			d.note(1, 0, "%s is absent", name)
		}
	}
	for name, b := range got.chances {
		a := want.chances[name]
		se := math.Sqrt(max(a.variance(), want.variance()) + max(b.variance(), got.variance()))
		d.note(math.Abs(angle(a.p)-angle(b.p))-c.rounding(), se, "%s has the chance %g, not %g", name, b.p, a.p)
	}
	if a, b := want.Constraints, got.Constraints; a != nil && b != nil && a.Log != nil && b.Log != nil {
		d.note(math.Abs(*a.Log-*b.Log)-c.regionRounding()*(1-*a.Log), math.Hypot(*a.Error, *b.Error), "the region's log probability is %g ± %g, not %g ± %g", *b.Log, *b.Error, *a.Log, *a.Error)
	}
	if a, b := want.Evidence, got.Evidence; a != nil && b != nil {
		rounding := c.rounding() * (want.N + math.Abs(*a))
		if want.Constraints != nil {
			rounding -= c.regionRounding() * *want.Constraints.Log
		}
		d.note(math.Abs(*a-*b)-rounding, math.Hypot(want.evidenceError(), got.evidenceError()), "the log marginal likelihood is %g, not %g", *b, *a)
	}
	if got.Method != "" {
		d.same("n", want.N, got.N)
	}
	return d
}

// evidenceError allows an estimate five times the error that the manual calls typical, since a reply does not state it.
func (o *outcome) evidenceError() (se float64) {
	if o.Method == "gibbs" || o.Method == "independent" {
		se = 5 * 0.02
	}
	if o.Constraints != nil && o.Constraints.Error != nil {
		se = math.Hypot(se, *o.Constraints.Error)
	}
	return se
}

func (c *combination) compareFigures(d *discord, name string, want, got *figure) {
	// An effective size is itself an estimate, and no guide where the reply warns that it is small.
	const leastESS = 400
	if max(want.variance(), got.variance()) > 1.0/leastESS {
		return
	}
	spread := want.rung(checkedRungs[2]) - want.rung(checkedRungs[0])
	rounding := func(value float64) float64 { return c.rounding()*spread + 1e3*0x1p-52*(math.Abs(value)+c.size) }
	se := math.Sqrt(want.variance() + got.variance())
	for _, i := range checkedRungs {
		a, b, excess := want.rung(i), got.rung(i), 0.0
		if math.Abs(a-b) > rounding(a) {
			excess = max(want.angleTo(i, b-math.Copysign(rounding(a), b-a)), math.SmallestNonzeroFloat64)
		}
		d.note(excess, se, "the %.1f quantile of %s is %.12g, not %.12g (spread %.3g)", rungAt(i), name, b, a, spread)
	}
	if got.Mean == nil && got.MCSE != nil { // Draws cannot tell which moments exist.
		return
	}
	d.same("whether "+name+" has a mean", want.Mean != nil, got.Mean != nil)
	d.same("whether "+name+" has an sd", want.SD != nil, got.SD != nil)
	if want.SD == nil || got.SD == nil {
		return
	}
	// Draws that miss a heavy tail understate their own sd.
	sd := max(*want.SD, *got.SD)
	mcse := func(f *figure) float64 {
		if f.MCSE == nil || *f.SD == 0 {
			return 0
		}
		return *f.MCSE * sd / *f.SD
	}
	d.note(math.Abs(*want.Mean-*got.Mean)-rounding(*want.Mean)-c.rounding()*sd, math.Hypot(mcse(want), mcse(got)), "the mean of %s is %.12g, not %.12g (sd %.3g)", name, *got.Mean, *want.Mean, sd)
	if se == 0 {
		d.note(math.Abs(*want.SD-*got.SD)-rounding(0)-c.rounding()*sd, 0, "the sd of %s is %.12g, not %.12g", name, *got.SD, *want.SD)
	}
}
