package model

import (
	"context"
	"math"
	"slices"
	"strconv"

	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/limit"
)

// Fold reads the data that a specification uses.
func Fold(ctx context.Context, spec *Spec, source Source, limits *limit.Limits) (*Data, error) {
	if err := spec.Noise.check(source); err != nil {
		return nil, err
	}
	switch {
	case source.Table != nil:
		return foldTable(ctx, spec, source.Table, limits)
	case source.Moments != nil:
		return foldMoments(ctx, spec, source.Moments, limits)
	case spec.Formula != "":
		return nil, fault.New(fault.InvalidFormula, "/formula",
			"x and y, and stats, are taken as they are: remove the formula, or send the data as columns or rows")
	case source.Matrix != nil:
		return foldMatrix(ctx, spec, source.Matrix, limits)
	default:
		return foldStats(spec, source.Stats, limits)
	}
}

// foldRows folds the rows that agree on every level and on their noise group into a cell.
func (d *Data) foldRows(ctx context.Context, spec *Spec, f *folder, rows []int32, levels [][]int32, groups []int32, limits *limit.Limits) (err error) {
	apart := spec.Noise.matrix() != nil // It lets no rows be pooled.
	if apart {
		d.rows = rows
	}
	sets := cellSets(rows, apart, levels, groups)
	if d.cells, err = newCells(ctx, f, sets, levels, groups, limits); err != nil || !d.hasTau(spec) {
		return err
	}
	d.units = newUnits(f.terms, rows)
	if _, known := spec.Noise.known(); known && f.weights != nil {
		d.units.precisions = tally{}
		for _, row := range rows {
			d.units.precisions.add(f.weights[row])
		}
	}
	return nil
}

func foldMatrix(ctx context.Context, spec *Spec, m *Matrix, limits *limit.Limits) (*Data, error) {
	if len(m.X) != len(m.Y) {
		return nil, fault.New(fault.InvalidData, "/data/y", "x has %d rows and y has %d values: give one y for each row", len(m.X), len(m.Y))
	}
	k := len(m.Names)
	if len(m.X) > 0 {
		k = len(m.X[0])
	}
	d, err := asItIs(m.Names, k, "/data/names", limits)
	if err != nil {
		return nil, err
	}
	for i, row := range m.X {
		if len(row) != k {
			return nil, fault.New(fault.InvalidData, fault.Pointer("/data/x", i),
				"row %d of x has %d values and row 1 has %d: make the rows equally long", i+1, len(row), k)
		}
	}
	columns, rows := kernel.NewMatrix(k+1, len(m.Y)), make([]int32, 0, len(m.Y))
	for i, row := range m.X {
		complete := true
		for j := range k + 1 {
			v := m.Y[i]
			if j < k {
				v = row[j]
			}
			columns.Set(j, i, v)
			if math.Abs(v) <= largest {
				continue
			}
			name, pointer := "y", fault.Pointer("/data/y", i)
			if j < k {
				name, pointer = d.names[j], fault.Pointer("/data/x", i, j)
			}
			if !math.IsNaN(v) {
				return nil, errUnusable(pointer, name, i, v)
			}
			if complete = false; spec.Missing != "drop" {
				return nil, errMissing(pointer, name, i)
			}
		}
		if complete {
			rows = append(rows, int32(i))
		}
	}
	if err := d.countDropped(spec, len(m.Y), len(rows)); err != nil {
		return nil, err
	}

	terms := make([]product, k+1)
	for j := range terms {
		terms[j] = product{columns.Row(j)}
	}
	return d, d.foldRows(ctx, spec, &folder{terms: terms}, rows, nil, nil, limits)
}

func foldStats(spec *Spec, s *Stats, limits *limit.Limits) (*Data, error) {
	k := len(s.XtY)
	d, err := asItIs(s.Names, k, "/data/stats/names", limits)
	if err != nil {
		return nil, err
	}
	if err := checkCount(s.N, "/data/stats/n"); err != nil {
		return nil, err
	}
	if len(s.XtX) != k || slices.ContainsFunc(s.XtX, func(row []float64) bool { return len(row) != k }) {
		return nil, fault.New(fault.InvalidData, "/data/stats/xtx", "xty has %d values, so xtx must be %d by %d", k, k, k)
	}
	gram := make([][]float64, 0, k+1)
	for i, row := range s.XtX {
		gram = append(gram, append(slices.Clip(row), s.XtY[i]))
	}
	gram = append(gram, append(slices.Clip(s.XtY), s.YtY))
	root, err := linear.NewRoot(gram)
	if err != nil {
		return nil, fault.New(fault.InvalidData, "/data/stats",
			"no data have these statistics: the matrix of xtx, xty and yty %v. Check them, and send them to full precision", err)
	}
	if float64(root.U.Rows) > s.N {
		return nil, fault.New(fault.InvalidData, "/data/stats/n",
			"these statistics need at least %d rows, and n is %g: check n, and send the sums to full precision", root.U.Rows, s.N)
	}
	if d.hasTau(spec) {
		d.units = unitsOfGram(gram, d.names, s.N)
	}
	// Sums of squares hold half the digits that rows do.
	const lostDigits, resolution = 3e-6, 2e-8
	d.n, d.stats = s.N, &linear.Rows{Matrix: root.Rows(), Rounding: make([]float64, k+1)}
	for i, j := range root.Order {
		norm := math.Sqrt(gram[j][j])
		if norm > largest || i < root.U.Rows && root.U.At(i, i) < lostDigits*norm {
			return nil, fault.New(fault.InvalidData, "/data/stats",
				"these sums have lost too many digits to be trusted, as happens when a column is large beside its spread: "+
					"send the rows, or their means and covariances as data.moments, which lose nothing to that")
		}
		d.stats.Rounding[j] = resolution * norm
	}
	return d, nil
}

// asItIs starts the data of a design whose k columns are its coefficients.
func asItIs(names []string, k int, pointer string, limits *limit.Limits) (*Data, error) {
	if err := limit.Check(float64(k), limits.Coefficients, "max-coefficients", "coefficients", "/data"); err != nil {
		return nil, err
	}
	if names == nil {
		for j := range k {
			names = append(names, "x"+strconv.Itoa(j+1))
		}
	}
	if len(names) != k {
		return nil, fault.New(fault.InvalidData, pointer, "there are %d names for %d columns: give one for each", len(names), k)
	}
	if name, found := repeated(names); found {
		return nil, fault.New(fault.InvalidData, pointer, "the name %s is given twice: give each column its own", fault.Quote(name))
	}
	return &Data{names: names, width: k}, nil
}
