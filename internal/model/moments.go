package model

import (
	"context"
	"math"
	"slices"

	"credence/internal/fault"
	"credence/internal/formula"
	"credence/internal/inference/kernel"
	"credence/internal/limit"
	"credence/internal/table"
)

// Moments are rows that were grouped elsewhere: each cell's count, and the means and covariance of the named columns.
type Moments struct {
	Names []string    `json:"names"`
	Cells table.Cells `json:"-"`
}

const cellsPointer = "/data/moments/cells"

// parse reads the formula, and refuses a model that the moments do not determine. It also lists the Names that are used.
func (m *Moments) parse(spec *Spec, limits *limit.Limits) (parsed *formula.Formula, used []int, err error) {
	names := slices.Concat(m.Names, m.Cells.Levels.Names())
	if name, found := repeated(names); found {
		return nil, nil, fault.New(fault.InvalidData, "/data/moments/names",
			"%s is given twice among the names and levels: give each column once, as averaged or as grouped by", fault.Quote(name))
	}
	if parsed, err = spec.parse(names, limits); err != nil {
		return nil, nil, err
	}
	places := make(map[string]int, len(m.Names))
	for j, name := range m.Names {
		places[name] = j + 1
	}
	averaged := func(name string) bool {
		if places[name] > 0 {
			used = append(used, places[name]-1)
		}
		return places[name] > 0
	}
	for _, name := range append(spec.Noise.weightColumns(), spec.Noise.Groups) {
		if averaged(name) {
			return nil, nil, errAveraged("/noise", name)
		}
	}
	if spec.by != "" && averaged(spec.by) {
		return nil, nil, errAveraged("/by", spec.by)
	}
	err = checkLinear(parsed, averaged)
	slices.Sort(used)
	return parsed, slices.Compact(used), err
}

func errAveraged(pointer, name string) error {
	return fault.New(fault.InvalidData, pointer, "%s must be the same in all of a cell's rows: group by it, and send it under levels", fault.Quote(name))
}

// checkLinear refuses what is not linear in the averaged columns, since only then do their moments give its own.
func checkLinear(f *formula.Formula, averaged func(column string) bool) error {
	refuse := func(name string) error {
		return fault.New(fault.InvalidFormula, "/formula",
			"means and covariances do not determine %s: compute it as a column before grouping, and send its moments", fault.Quote(name))
	}
	all := slices.Concat(f.Variables, f.Offsets, []formula.Variable{f.Response})
	degrees := make([]int, len(all))
	for i, v := range all {
		if degrees[i] = v.Degree(averaged); degrees[i] == formula.Nonlinear {
			return refuse(v.Name)
		} else if v.Factor && degrees[i] > 0 {
			return errAveraged("/formula", v.Column)
		}
	}
	for _, term := range f.Terms {
		varying := slices.DeleteFunc(slices.Clone(term), func(v int) bool { return degrees[v] == 0 })
		if len(varying) > 1 {
			return refuse(all[varying[0]].Name + ":" + all[varying[1]].Name)
		}
	}
	return nil
}

// foldMoments turns the moments of columns into cells of the formula's terms. Within a cell a term is linear, f(x) = a + bᵀx,
// so its centre is f(mean), and a row s of the columns' spread becomes f(s) − f(0). Those points are read as a table's rows.
func foldMoments(ctx context.Context, spec *Spec, m *Moments, limits *limit.Limits) (*Data, error) {
	parsed, used, err := m.parse(spec, limits)
	if err != nil {
		return nil, err
	}
	if err := limit.Check(float64(len(used)-1), limits.Coefficients, "max-coefficients", "columns besides its response", "/formula"); err != nil {
		return nil, err
	}
	points, owners, total, err := m.points(ctx, used, limits)
	if err != nil {
		return nil, err
	}
	d, r, err := readChunk(spec, parsed, points, limits)
	if err != nil {
		return nil, err
	}
	sets := newPartition(r.rows, owners)
	if d.cells, err = emptyCells(sets, len(r.terms), func([]int32) int { return 0 }, r.levels, r.groups, limits); err != nil {
		return nil, err
	}
	kept := 0.0
	for i, first := range sets.firsts() {
		d.cells.n[i] = m.Cells.Moments[owners[first]].N
		kept += d.cells.n[i]
	}
	if err := d.countDropped(spec, int(total), int(kept)); err != nil || kept == 0 {
		return d, err
	}
	d.fillFromPoints(spec, r, sets)
	d.noteCancelledPoints(r, sets)

	// The cells may have been grouped by more columns than the model uses.
	cs := d.cells
	d.coarse = true
	d.cells, err = joinCells(ctx, cs.appendPieces(nil), cellSets(everyRow(cs.len()), false, cs.levels, cs.groups), cs.levels, cs.groups, limits)
	return d, err
}

// fillFromPoints completes cells that have only their counts. A cell's points are its mean, 0, and the rows of its spread.
func (d *Data) fillFromPoints(spec *Spec, r *reading, sets partition) {
	cs, width := &d.cells, len(r.terms)
	cs.spreads = kernel.NewMatrix(len(r.rows)-2*cs.len(), width)
	_, known := spec.Noise.known()
	u := units{terms: make([]scatter, width)}
	if known && r.weights != nil {
		u.precisions = tally{}
	}
	for i, n := range cs.n {
		points, w := sets.set(i), 1.0
		if r.weights != nil {
			w = r.weights[points[0]]
		}
		if u.precisions != nil {
			u.precisions.addMany(w, n)
		}
		cs.weight[i], cs.logWeight[i], cs.starts[i+1] = n*w, n*math.Log(w), cs.starts[i]+int32(len(points)-2)
		spread := cs.spread(i)
		for j, term := range r.terms {
			s := scatter{n: n, mean: term.at(points[0])}
			for k, point := range points[2:] {
				v := term.at(point) - term.at(points[1])
				s.squares += v * v
				spread.Set(k, j, math.Sqrt(w)*v)
			}
			cs.centres.Set(i, j, s.mean)
			u.terms[j].add(s)
		}
	}
	if d.hasTau(spec) {
		d.units = u
	}
}

// noteCancelledPoints is noteCancelled for points: a mean stands for all of a cell's rows, and its spread is coarse.
func (d *Data) noteCancelledPoints(r *reading, sets partition) {
	roundings := make([]float64, len(r.gross))
	for i := 0; r.gross != nil && i < sets.len(); i++ {
		points := sets.set(i)
		roundings[points[0]] = math.Sqrt(d.cells.n[i]) * r.grossRounding(points[0])
		for _, point := range points[2:] {
			roundings[point] = covarianceResolution * math.Abs(r.gross[point]-r.gross[points[1]])
		}
	}
	d.noteCancelled(r, func(point int32) float64 { return roundings[point] })
}
