package model

import (
	"context"
	"io"
	"reflect"
	"slices"

	"golang.org/x/sync/semaphore"

	"credence/internal/fault"
	"credence/internal/formula"
	"credence/internal/limit"
	"credence/internal/table"
)

// Definition is a model whose data are yet to come.
type Definition struct {
	Spec
	// Levels declares columns to be factors, with these levels first.
	Levels map[string][]string `json:"levels,omitempty"`
}

// Running is a definition with its data so far. It never changes, and is safe for concurrent use.
type Running struct {
	Definition

	data    *Data // nil until a batch has had a row
	dropped int

	compiling *semaphore.Weighted // a lock whose wait a deadline can end
	compiled  *Model
}

// Batch is more data for a running model.
type Batch struct {
	*Data
	Discount float64 // the weight that the data before it keep, in (0, 1]
}

// newRunning settles how later batches are read: over the columns, and with the factors, of the data so far.
func newRunning(def Definition, data *Data, dropped int) *Running {
	def.running, def.settled, def.labels = true, nil, def.Levels
	def.earlier = map[string][]string{}
	note := func(column string, levels []string) {
		if declared := def.Levels[column]; declared != nil {
			levels = slices.Concat(declared, levels)
		}
		def.earlier[column] = levels
	}
	for column := range def.Levels {
		note(column, nil)
	}
	if data != nil && data.formula != nil {
		note(def.Noise.Groups, data.groups)
		settled := *data.formula
		settled.Variables = slices.Clone(settled.Variables)
		for v, levels := range data.levels {
			settled.Variables[v].Factor = levels != nil
			if levels != nil {
				note(settled.Variables[v].Column, levels)
			}
		}
		def.settled = &settled
	}
	return &Running{Definition: def, data: data, dropped: dropped, compiling: semaphore.NewWeighted(1)}
}

// Counts returns the rows used, after any discounts, and those dropped.
func (r *Running) Counts() (n float64, dropped int) {
	if r.data != nil {
		n, _ = r.data.Counts()
	}
	return n, r.dropped
}

// Counts returns the rows used and dropped.
func (d *Data) Counts() (n float64, dropped int) {
	n = d.n
	for _, count := range d.cells.n {
		n += count
	}
	return n, d.dropped
}

// Bytes is about how much memory the data take.
func (d *Data) Bytes() int64 { return 8 * int64(d.size()) }

// Fold reads a batch. One with no usable rows is no fault, since the same rows among others would be none.
func (r *Running) Fold(ctx context.Context, source Source, limits *limit.Limits) (*Data, error) {
	t := source.Table
	if t == nil {
		return Fold(ctx, &r.Spec, source, limits)
	}
	if t.Len() == 0 {
		return &Data{}, nil
	}
	if t.ByRow() && r.settled != nil { // What these rows all lack is missing in them.
		return foldChunk(ctx, &r.Spec, r.settled, t, limits)
	}
	parsed, err := r.parse(t.Names(), limits)
	if err != nil {
		return nil, err
	}
	return foldChunk(ctx, &r.Spec, parsed, t, limits)
}

// FoldFile reads a batch from a file.
func (r *Running) FoldFile(ctx context.Context, file io.Reader, limits *limit.Limits) (*Data, error) {
	var text []string
	for column, levels := range r.earlier {
		if slices.ContainsFunc(levels, table.IsText) {
			text = append(text, column)
		}
	}
	return foldFile(ctx, &r.Spec, file, text, limits)
}

// With returns the model after some batches. It refuses them if the result could never be compiled.
func (r *Running) With(ctx context.Context, batches []Batch, limits *limit.Limits) (*Running, error) {
	var parts []*Data
	dropped, weight := r.dropped, 1.0
	for _, b := range slices.Backward(batches) {
		if dropped += b.dropped; b.cells.len() > 0 || b.n > 0 {
			parts = append(parts, b.discounted(weight))
		}
		weight *= b.Discount
	}
	if r.data != nil {
		parts = append(parts, r.data.discounted(weight))
	}
	if parts == nil {
		return newRunning(r.Definition, nil, dropped), nil
	}
	slices.Reverse(parts)
	for _, part := range parts[1:] {
		if err := parts[0].checkAlike(part); err != nil {
			return nil, err
		}
	}
	data, err := joinAny(ctx, parts, limits)
	if err != nil {
		return nil, err
	}
	next := newRunning(r.Definition, data, dropped)
	if err := data.checkNumbers(); err != nil || r.data != nil && !data.hasMoreLevels(r.data) {
		return next, err
	}
	return next, next.checkWidth(ctx, limits)
}

func (d *Data) hasMoreLevels(before *Data) bool {
	sameCount := func(a, b []string) bool { return len(a) == len(b) }
	return d.grouped() && d.cells.len() > before.cells.len() || !slices.EqualFunc(d.levels, before.levels, sameCount)
}

// checkWidth refuses levels that make more coefficients or effects than the limits allow, or names that collide.
func (r *Running) checkWidth(ctx context.Context, limits *limit.Limits) error {
	m := &Model{spec: &r.Spec, data: r.data.declared(&r.Definition)}
	design, err := newDesign(m.data, m.data.levels, limits)
	if err != nil {
		return err
	}
	m.Core.Names = slices.Clip(design.names)
	if err := m.nameMeans(limits); err != nil {
		return err
	}
	return m.addGroupings(ctx, design, limits)
}

// FoldsAs reports whether data that were folded for one definition serve the other.
func (def *Definition) FoldsAs(other *Definition) bool {
	return def.Formula == other.Formula && reflect.DeepEqual(def.Noise, other.Noise) && (def.Missing == "drop") == (other.Missing == "drop") &&
		(len(def.Prior.Hierarchical) == 0) == (len(other.Prior.Hierarchical) == 0)
}

// Redefined returns a model with this one's definition and the data of another, which FoldsAs it.
func (r *Running) Redefined(ctx context.Context, old *Running, limits *limit.Limits) (*Running, error) {
	next := newRunning(r.Definition, old.data, old.dropped)
	return next, next.Check(ctx, limits)
}

// Compile returns the model given the data so far. Until there are any, the
// rows that a caller asks about, which may be nil, show which columns are factors.
func (r *Running) Compile(ctx context.Context, asked *table.Table, limits *limit.Limits) (*Model, error) {
	if r.data == nil {
		return r.compile(ctx, &r.Spec, asked, limits)
	}
	if err := r.compiling.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.compiling.Release(1)
	if r.compiled == nil {
		m, err := r.compile(ctx, &r.Spec, nil, limits)
		if err != nil {
			return nil, err
		}
		m.kept, r.compiled = &keptFit{fitting: semaphore.NewWeighted(1)}, m
	}
	return r.compiled, nil
}

func (r *Running) compile(ctx context.Context, spec *Spec, asked *table.Table, limits *limit.Limits) (m *Model, err error) {
	data := r.data
	if data == nil {
		if data, err = r.noData(ctx, asked, limits); err != nil {
			return nil, err
		}
	}
	data = data.declared(&r.Definition)
	data.dropped = r.dropped
	return Compile(ctx, spec, data, limits)
}

var noRows = new(table.Table)

var errNoColumns = fault.New(fault.ImproperPosterior, "", "the model has no data yet, and only they can say what its coefficients are: add observations")

// noData returns the data of no rows.
func (r *Running) noData(ctx context.Context, asked *table.Table, limits *limit.Limits) (*Data, error) {
	if r.Formula == "" || asked == nil && formula.HasDot(r.Formula) {
		return nil, errNoColumns
	}
	if asked == nil {
		asked = noRows
	}
	parsed, err := r.parse(slices.Concat(asked.Names(), formula.Names(r.Formula)), limits)
	if err != nil {
		return nil, err
	}
	for i, v := range parsed.Variables {
		parsed.Variables[i].Factor = v.Factor || v.Column != "" && !asked.IsNumeric(v.Column)
	}
	d, err := emptyData(ctx, &r.Spec, parsed, limits)
	for v := 0; err == nil && r.Prior.Hierarchical != nil && v < len(d.levels); v++ { // A set cannot be empty.
		if d.levels[v] != nil {
			var f table.Factor
			f, err = asked.Factor(parsed.Variables[v].Column)
			d.levels[v] = append(d.levels[v], f.Levels...)
		}
	}
	return d, err
}

// emptyData has no rows, and a factor for each variable that is marked as one.
func emptyData(ctx context.Context, spec *Spec, parsed *formula.Formula, limits *limit.Limits) (*Data, error) {
	plain := *spec
	plain.Noise = Noise{}
	return foldChunk(ctx, &plain, parsed, noRows, limits)
}
