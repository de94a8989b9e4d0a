package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"gonum.org/v1/gonum/floats"

	"credence/internal/fault"
	"credence/internal/table"
)

const transectSteps, mostTransectLevels, mostTransectPoints = 41, 24, 1000

// Transect is new rows in which one predictor varies, and the others are held at typical values.
type Transect struct {
	Rows                *table.Table
	Predictor, Response string
	At                  []float64 // the predictor in each row, or its level's place
	Levels              []string  // nil where the predictor is numeric
	AllLevels           int       // of which Levels has the first
	Held                []string  // such as "price = 2.5"
	X, Y                []float64 // some of the data's rows, where they are at hand
	Points              int       // how many those were thinned from
}

// predictor is a column that a new row needs.
type predictor struct {
	name     string
	numeric  bool     // whether some variable reads it as numbers
	levels   []string // where some variable reads it as labels
	codes    []int32  // each cell's level
	grouping bool     // whether it only says which group effects apply
	slot     int      // its place among the numeric terms, or −1 if it is not one by itself

	low, typical, high float64 // where it is only numeric
}

// Transect varies the named column, or else the first numeric one. Ranges and typical values come
// from the rows like, or else from the source's rows, or else from the folded data.
func (m *Model) Transect(name string, source Source, like *table.Table) (*Transect, error) {
	if m.data == nil {
		return nil, errNoPredictor
	}
	data := m.rowsOf(source)
	known := data
	if like != nil && like.Len() > 0 {
		known = m.rowsOf(Source{Table: like})
	}
	predictors := m.predictors()
	for _, p := range predictors {
		if p.levels == nil && !p.measure(known.numbers(p.name)) && !p.measure(data.numbers(p.name)) && !m.measureFolded(p) {
			return nil, fault.New(fault.InvalidData, "/predict",
				"these data do not tell the range of %s: give rows under predict that span it", fault.Quote(p.name))
		}
		if whole := *p; p.levels == nil && p.low == p.high && (whole.measure(data.numbers(p.name)) || m.measureFolded(&whole)) {
			p.low, p.high = min(p.low, whole.low), max(p.high, whole.high) // One value to predict at is no range.
		}
	}
	x, err := choosePredictor(predictors, name)
	if err != nil {
		return nil, err
	}
	t := &Transect{Predictor: x.name, Response: "y", AllLevels: len(x.levels)}
	if m.data.formula != nil {
		t.Response = m.data.formula.Response.Name
	}
	columns := map[string][]any{x.name: t.vary(x)}
	for _, p := range predictors {
		if p != x {
			value, words := m.typical(p, like)
			columns[p.name], t.Held = slices.Repeat([]any{value}, len(t.At)), append(t.Held, words)
		}
	}
	for _, column := range m.spec.Noise.weightColumns() {
		if p := new(predictor); columns[column] == nil && p.measure(known.numbers(column)) && p.typical > 0 {
			columns[column] = slices.Repeat([]any{p.typical}, len(t.At))
			t.Held = append(t.Held, fmt.Sprintf("%s = %.4g", column, p.typical))
		}
	}
	text, err := json.Marshal(columns)
	if err != nil {
		return nil, fmt.Errorf("writing a transect: %w", err)
	}
	t.addPoints(data)
	t.Rows, err = table.FromColumns(text, "/predict", math.MaxInt64)
	return t, err
}

var errNoPredictor = fault.New(fault.InvalidRequest, "", "the model has no predictor to plot its fit against: use ?kind=densities")

// predictors lists the columns of the right side, and then that of the noise groups.
func (m *Model) predictors() (all []*predictor) {
	d, named := m.data, map[string]*predictor{}
	find := func(name string) *predictor {
		if named[name] == nil {
			named[name] = &predictor{name: name, slot: -1}
			all = append(all, named[name])
		}
		return named[name]
	}
	for j, name := range d.names {
		*find(name) = predictor{name: name, numeric: true, slot: j}
	}
	if d.formula == nil {
		return all
	}
	inTerms := slices.Concat(d.formula.Terms...)
	for i, v := range slices.Concat(d.formula.Variables, d.formula.Offsets) {
		if i < len(d.levels) && len(d.levels[i]) > 0 {
			p := find(v.Column)
			p.grouping = (p.levels == nil || p.grouping) && !slices.Contains(inTerms, i) // A column can be both a factor and a grouping.
			if p.levels = d.levels[i]; d.cells.len() > 0 {
				p.codes = d.cells.levels[i]
			}
			continue
		}
		for _, name := range v.Columns() {
			find(name).numeric = true
		}
	}
	for t, variables := range d.formula.Terms {
		numeric := slices.DeleteFunc(slices.Clone(variables), func(i int) bool { return d.levels[i] != nil })
		if len(numeric) == 1 && d.formula.Variables[numeric[0]].Column != "" && t < len(d.slots) {
			find(d.formula.Variables[numeric[0]].Column).slot = d.slots[t]
		}
	}
	if len(d.groups) > 0 {
		p := find(m.spec.Noise.Groups)
		p.levels, p.codes, p.grouping = d.groups, d.cells.groups, false
	}
	return all
}

// measure takes the range and the median of the values that are not missing, if there are any.
func (p *predictor) measure(values []float64) bool {
	values = slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return !(math.Abs(v) <= largest) })
	if slices.Sort(values); len(values) > 0 {
		p.low, p.typical, p.high = values[0], values[len(values)/2], values[len(values)-1]
	}
	return len(values) > 0
}

// measureFolded takes the mean, and the range of a uniform law with the predictor's variance.
func (m *Model) measureFolded(p *predictor) bool {
	cs := &m.data.cells
	if p.slot < 0 || cs.len() == 0 {
		return false
	}
	weight, origin, shift, squares := floats.Sum(cs.weight), cs.centres.At(0, p.slot), 0.0, 0.0
	for i, w := range cs.weight {
		shift += w / weight * (cs.centres.At(i, p.slot) - origin)
	}
	p.typical = origin + shift
	for i, w := range cs.weight {
		squares += w * math.Pow(cs.centres.At(i, p.slot)-p.typical, 2)
	}
	for i := range cs.spreads.Rows {
		squares += math.Pow(cs.spreads.At(i, p.slot), 2)
	}
	reach := math.Sqrt(3 * squares / weight)
	p.low, p.high = p.typical-reach, p.typical+reach
	return reach <= largest
}

func choosePredictor(predictors []*predictor, name string) (*predictor, error) {
	var names []string
	var number, factor *predictor
	for _, p := range predictors {
		switch names = append(names, p.name); {
		case name != "" && p.name != name:
		case p.levels != nil:
			factor = cmp.Or(factor, p)
		case p.low < p.high:
			number = cmp.Or(number, p)
		case name != "":
			return nil, fault.New(fault.InvalidRequest, "", "?x= is %s, which has only one value: choose another, or give rows under predict that span a range", fault.Quote(name))
		}
	}
	if p := cmp.Or(number, factor); p != nil {
		return p, nil
	}
	if name == "" || names == nil {
		return nil, errNoPredictor
	}
	return nil, fault.New(fault.InvalidRequest, "", "?x= is %s, which is not a predictor: %s", fault.Quote(name), fault.Suggest(name, names))
}

// vary returns the values that the predictor runs through.
func (t *Transect) vary(x *predictor) (values []any) {
	if x.levels == nil {
		t.At = floats.Span(make([]float64, transectSteps), x.low, x.high)
		for _, v := range t.At {
			values = append(values, v)
		}
		return values
	}
	t.Levels = x.levels[:min(len(x.levels), mostTransectLevels)]
	for i, level := range t.Levels {
		t.At, values = append(t.At, float64(i)), append(values, x.cell(level))
	}
	return values
}

// cell spells a level as a value in a table.
func (p *predictor) cell(level string) any {
	if number, err := strconv.ParseFloat(level, 64); p.numeric && err == nil {
		return number
	}
	return level
}

// typical returns the value at which a predictor is held, and says so. A grouping takes a
// new level, so that the bands speak for all the groups.
func (m *Model) typical(p *predictor, like *table.Table) (value any, words string) {
	if p.levels == nil {
		return p.typical, fmt.Sprintf("%s = %.4g", p.name, p.typical)
	}
	if like != nil && like.Len() > 0 {
		if f, err := like.Factor(p.name); err == nil && f.Codes[0] >= 0 {
			return p.cell(f.Levels[f.Codes[0]]), p.name + " = " + f.Levels[f.Codes[0]]
		}
	}
	if p.grouping && !p.numeric {
		return slices.Max(p.levels) + " (new)", "a new " + p.name
	}
	counts := make([]float64, len(p.levels))
	for i, code := range p.codes {
		counts[code] += m.data.cells.n[i]
	}
	level := p.levels[floats.MaxIdx(counts)]
	return p.cell(level), p.name + " = " + level
}

// sourceRows reads columns from either form of rows. A column that cannot be read is nil.
type sourceRows struct {
	Source
	data *Data
}

func (m *Model) rowsOf(source Source) sourceRows { return sourceRows{source, m.data} }

func (r sourceRows) numbers(name string) (values []float64) {
	if r.Table != nil {
		values, _ = r.Table.Numbers(name)
	} else if j := slices.Index(r.data.names, name); r.Matrix != nil && j >= 0 {
		for _, row := range r.Matrix.X {
			values = append(values, row[j])
		}
	}
	return values
}

// addPoints takes rows at even steps through the data, of those that have both coordinates.
func (t *Transect) addPoints(r sourceRows) {
	var x, y []float64
	switch {
	case r.Matrix != nil:
		x, y = r.numbers(t.Predictor), r.Matrix.Y
	case r.Table != nil:
		f := newFrame(r.Table, nil)
		f.load(r.data.formula.Response)
		if y = f.evaluate(r.data.formula.Response); t.Levels == nil {
			x = f.numbers(t.Predictor)
			break
		}
		factor := f.factor(t.Predictor)
		places := match(factor.Levels, t.Levels)
		x = slices.Repeat([]float64{math.NaN()}, len(y))
		for row, code := range factor.Codes {
			if code >= 0 && places[code] >= 0 {
				x[row] = float64(places[code])
			}
		}
	}
	rows := slices.DeleteFunc(everyRow(len(x)), func(row int32) bool { return !(math.Abs(x[row])+math.Abs(y[row]) <= largest) })
	t.Points = len(rows)
	count := min(len(rows), mostTransectPoints)
	for i := range count {
		row := rows[i*len(rows)/count]
		t.X, t.Y = append(t.X, x[row]), append(t.Y, y[row])
	}
}
