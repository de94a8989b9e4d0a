package test

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const regression = "/v1/regression"

// CREDENCE_TEST_COMBINATIONS gives other seeds, as "from-to", and prints a line for each.
func TestWhatHoldsOfEveryModel(t *testing.T) {
	long(t)
	from, to, seeds := uint64(0), uint64(30), os.Getenv("CREDENCE_TEST_COMBINATIONS")
	if seeds != "" {
		_, err := fmt.Sscanf(seeds, "%d-%d", &from, &to)
		require.NoError(t, err)
	}
	shared := newClient(t)
	for seed := from; seed < to; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			trial := &trial{client: &client{t, shared.url, shared.logs}, g: newCombination(seed, plainUnits), seed: seed}
			if seeds != "" {
				defer func() {
					fmt.Println("seed", seed, strings.Join(trial.notes, " "))
				}()
			}
			trial.run()
		})
	}
}

// trial asks for one model's posterior in several ways.
type trial struct {
	*client
	g     *combination
	seed  uint64
	want  *outcome
	notes []string
}

// way is one of those. Its dice give the same throws at each look.
type way struct {
	name string
	ask  func(d dice, sampling object) *outcome
}

func (t *trial) run() {
	const (
		draws      = 4000 // the default
		falseAlarm = 1e-6 // the chance that a look fails a sound product
		suspicion  = 5e-3 // and that it calls for a second look, which can only fail it too
	)
	t.t.Log(encoded(t.t, with(t.g.model(t.g.rows), t.g.query, object{"data": object{"rows": t.g.rows}})))
	reference := way{"reference", t.askPlainly}
	t.want = t.look(reference, 0, draws)
	t.notes = append(t.notes, t.want.Method+t.want.Code)
	if region := t.want.Constraints; region != nil && region.Log != nil { // The way to a distant region is rounded too.
		t.g.size += t.g.looseness * math.Sqrt(-2**region.Log)
	}
	for _, warning := range t.want.Warnings {
		t.notes = append(t.notes, warning.Code)
	}
	for i, way := range t.ways() {
		d := t.g.compare(t.want, t.look(way, 1+i, draws))
		if !d.exceeds(falseAlarm) && d.exceeds(suspicion) {
			d = t.g.compare(t.look(reference, 0, 10*draws), t.look(way, 1+i, 10*draws))
			way.name += ", at a second look"
		}
		if d.exceeds(falseAlarm) {
			t.t.Errorf("%s: %s (z = %.1f)", way.name, d.what, d.z)
		}
	}
}

// look asks in one way, with a seed of its own, and notes the processor time that it took.
func (t *trial) look(w way, number, draws int) *outcome {
	spent := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(t.t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	defer func(start time.Duration) {
		t.notes = append(t.notes, fmt.Sprintf("%s=%dms", w.name, (spent()-start).Milliseconds()))
	}(spent())
	return w.ask(newDice(t.seed, uint64(100+number)), object{"draws": draws, "seed": t.seed*1e6 + uint64(draws+number)})
}

// ways lists those that apply. Of a model that needs chains, it takes only two.
func (t *trial) ways() []way {
	g, want := t.g, t.want
	if want.warns("poor_convergence") { // It claims nothing to compare with, and its chains are dear.
		return nil
	}
	ways := []way{{"gibbs", t.askByGibbs}, {"units", t.askInOtherUnits}, {"stream", t.askForDraws}}
	if g.matrix == "" {
		ways = append(ways, way{"stored", t.askStored}, way{"by", t.askByLevel})
	}
	correlated := strings.Contains(g.formula, "(1 + x") && !strings.Contains(g.formula, "||")
	if g.noise["groups"] == nil && !correlated && len(g.rows) < 50 && (want.Code == "" || g.taus == nil) {
		ways = append(ways, way{"spelled-out", t.askSpelledOut})
	}
	if region := want.Constraints; region != nil && region.Log != nil && *region.Log > math.Log(0.2) {
		ways = append(ways, way{"discarding", t.askAndDiscard})
	}
	if want.Method == "gibbs" {
		return someOf(newDice(t.seed, 2), 2, ways)
	}
	return ways
}

func checkedQuantiles() (quantiles []float64) {
	for _, i := range checkedRungs {
		quantiles = append(quantiles, rungAt(i))
	}
	return quantiles
}

// askPlainly at times asks for a check and an explanation too, which must only not fail.
func (t *trial) askPlainly(d dice, sampling object) *outcome {
	var ladder []float64
	for i := 1; i < rungs; i++ {
		ladder = append(ladder, rungAt(i))
	}
	fields := oneOf(d, object{}, object{}, object{}, object{}, object{"explain": true}, object{"check": object{}})
	o := t.postRows(regression, with(t.g.model(t.g.rows), t.g.query, fields, object{"quantiles": ladder, "sampling": sampling}), "rows", t.g.rows).outcome(plainUnits)
	if o.Code == "" {
		require.Equal(t.t, []int{len(t.g.complete()), len(t.g.rows)}, []int{int(o.N), int(o.N + o.Dropped)})
	}
	return o
}

// postShuffled sends a request with its rows in any order and form.
func (t *trial) postShuffled(d dice, path string, g *combination, fields object) *reply {
	rows, form := shuffled(d, g.rows), oneOf(d, g.forms()...)
	request := with(g.model(rows), g.query, object{"quantiles": checkedQuantiles()}, fields)
	if path != regression && g.matrix != "" { // A draw of a prediction needs its noise.
		delete(request, "predict")
	}
	t.t.Log(path, "as", form, encoded(t.t, with(request, object{"data": object{"rows": rows}})))
	return t.postRows(path, request, form, rows)
}

func (t *trial) askByGibbs(d dice, sampling object) *outcome {
	return t.postShuffled(d, regression, t.g, object{"sampling": with(sampling, object{"method": "gibbs"})}).outcome(plainUnits)
}

// askInOtherUnits at times selects only the fixed coefficients, which spares the work of the others.
func (t *trial) askInOtherUnits(d dice, sampling object) *outcome {
	g, fields := newCombination(t.seed, units{oneOf(d, 1e-30, 1e-7, 3, 1e9, 1e30), oneOf(d, 1e-20, 1e-5, 1, 1e8, 1e20)}), object{"sampling": sampling}
	if d.chance(0.3) {
		fields["select"] = g.names
	}
	o := t.postShuffled(d, regression, g, fields).outcome(g.units)
	o.partial = fields["select"] != nil
	return o
}

func (t *trial) askStored(d dice, sampling object) *outcome {
	r := t.store(d)
	if r == nil {
		r = t.post(asking, with(t.g.query, object{"quantiles": checkedQuantiles(), "sampling": sampling}))
	}
	o := r.outcome(plainUnits)
	if o.Code == "" && t.want.Code == "" {
		require.Equal(t.t, t.want.Dropped, o.Dropped)
	}
	return o
}

// askByLevel mixes the rows with one of another level, whose model must not touch theirs.
func (t *trial) askByLevel(d dice, sampling object) *outcome {
	g := *t.g
	g.rows = []object{with(g.rows[0], object{"part": 2.0, "f": "A", "y": 1e3})}
	for _, row := range t.g.rows {
		g.rows = append(g.rows, with(row, object{"part": 1.0}))
	}
	r := t.postShuffled(d, regression, &g, object{"by": "part", "sampling": sampling})
	if r.status == http.StatusOK {
		answer := r.answers()[0]
		r = &reply{t: t.t, status: int(answer.number("status")), body: []byte(encoded(t.t, answer.at("response")))}
	}
	return r.outcome(plainUnits)
}

func (t *trial) askSpelledOut(d dice, sampling object) *outcome {
	tau := t.want.PriorUsed.Tau
	if tau == nil {
		tau = t.g.prior["tau"].(object)
	}
	request := encoded(t.t, with(t.g.spelledOut(tau, d.chance(0.5)), object{"quantiles": checkedQuantiles(), "sampling": sampling}))
	t.t.Log(request)
	o := t.post(regression, request).outcome(plainUnits)
	o.partial = true
	return o
}

func (t *trial) askForDraws(d dice, sampling object) *outcome {
	r := t.postShuffled(d, regression+"/draws?format=arrow", t.g, object{"sampling": sampling})
	if r.status != http.StatusOK {
		return r.outcome(plainUnits)
	}
	stream := r.draws()
	t.g.requireLawful(t.t, stream)
	o, _ := t.g.digest(stream)
	return o
}

// askAndDiscard meets the inequalities as their definition does.
func (t *trial) askAndDiscard(d dice, sampling object) *outcome {
	sampling["draws"] = 2 * sampling["draws"].(int)
	stream := t.postShuffled(d, regression+"/draws?format=arrow", t.g, object{"sampling": sampling, "constraints": t.g.pinsStated()}).draws()
	o, share := t.g.digest(stream)
	if share > 0 { // Otherwise the inequalities happen to leave no room, and are pins.
		o.Constraints = new(*t.want.Constraints)
		o.Constraints.Log, o.Constraints.Error = new(math.Log(share)), new(math.Sqrt((1-share+o.variance())*o.variance()))
	}
	return o
}
