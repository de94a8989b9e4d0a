package model

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/go-json-experiment/json"

	"credence/internal/fault"
	"credence/internal/formula"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/limit"
	"credence/internal/list"
)

// Format is the latest version of what EncodeData writes. Every later version must go on reading each earlier one.
const Format = 2

// Format returns the earliest that holds these data, so that an older server can read all that it knows how to.
func (r *Running) Format() int {
	if r.data != nil && len(r.data.cancelled) > 0 {
		return 2
	}
	return 1
}

// encoded is a running model's data, as JSON. Arrays of numbers are little-endian float64 or int32, in base64.
type encoded struct {
	Dropped int  `json:"dropped,omitzero"`
	Coarse  bool `json:"coarse,omitzero"` // Some spreads came from covariances.

	Cancelled cancelled `json:"cancelled,omitempty"` // since format 2

	Columns   []string        `json:"columns,omitempty"` // those that the formula is read over
	Variables []encodedFactor `json:"variables,omitempty"`
	Groups    encodedFactor   `json:"groups,omitzero"`
	Names     []string        `json:"names,omitempty"` // of a design taken as it is

	N         []byte `json:"n,omitempty"` // by cell, as are the next five
	Weight    []byte `json:"weight,omitempty"`
	LogWeight []byte `json:"log_weight,omitempty"`
	Centres   []byte `json:"centres,omitempty"`
	Residues  []byte `json:"residues,omitempty"`
	Starts    []byte `json:"starts,omitempty"`
	Spreads   []byte `json:"spreads,omitempty"`

	Stats    []byte  `json:"stats,omitempty"` // in place of cells: rows, and last each column's rounding
	StatsN   float64 `json:"stats_n,omitzero"`
	Scatters []byte  `json:"scatters,omitempty"`   // n, mean and squares, for each term
	Tally    []byte  `json:"precisions,omitempty"` // count and value, for each bin
}

// encodedFactor has no levels for a numeric variable.
type encodedFactor struct {
	Name     string   `json:"name,omitempty"`
	Levels   []string `json:"levels,omitempty"`
	Numbered bool     `json:"numbered,omitzero"`
	Codes    []byte   `json:"codes,omitempty"`
}

func pack[T int32 | float64](values []T) []byte {
	packed, _ := binary.Append(nil, binary.LittleEndian, values) // These types have a size.
	return packed
}

// unpacker reads arrays, and notes any that is not as it must be.
type unpacker struct{ damaged bool }

func (u *unpacker) require(ok bool) { u.damaged = u.damaged || !ok }

func unpack[T int32 | float64](u *unpacker, packed []byte) []T {
	values := make([]T, len(packed)/binary.Size(T(0)))
	read, err := binary.Decode(packed, binary.LittleEndian, values)
	u.require(err == nil && read == len(packed))
	return values
}

func (u *unpacker) matrix(packed []byte, columns int) kernel.Matrix {
	values := unpack[float64](u, packed)
	u.require(len(values)%columns == 0)
	return kernel.Matrix{Rows: len(values) / columns, Cols: columns, Stride: columns, Data: values}
}

func packMatrix(m kernel.Matrix) []byte { return pack(m.Clone().Data) }

// EncodeData writes the data so far.
func (r *Running) EncodeData() ([]byte, error) {
	e := encoded{Dropped: r.dropped}
	if d := r.data; d != nil {
		cs := &d.cells
		e.Coarse, e.Cancelled = d.coarse, d.cancelled
		e.Names, e.N, e.Weight, e.LogWeight, e.Starts = d.names, pack(cs.n), pack(cs.weight), pack(cs.logWeight), pack(cs.starts)
		e.Centres, e.Residues, e.Spreads = packMatrix(cs.centres), packMatrix(cs.residues), packMatrix(cs.spreads)
		if d.formula != nil {
			e.Columns = d.formula.Columns
			factor := func(name string, v int) encodedFactor {
				f := d.factor(v)
				return encodedFactor{name, f.Levels, f.Numeric, pack(f.Codes)}
			}
			for v, variable := range d.formula.Variables {
				e.Variables = append(e.Variables, factor(variable.Name, v))
			}
			e.Groups = factor("", len(d.levels))
		}
		if d.stats != nil {
			e.Stats, e.StatsN = append(packMatrix(d.stats.Matrix), pack(d.stats.Rounding)...), d.n
		}
		var scatters, bins []float64
		for _, s := range d.units.terms {
			scatters = append(scatters, s.n, s.mean, s.squares)
		}
		for _, key := range list.Keys(d.units.precisions) {
			bins = append(bins, d.units.precisions[key].count, d.units.precisions[key].least)
		}
		e.Scatters, e.Tally = pack(scatters), pack(bins)
	}
	text, err := json.Marshal(e, json.Deterministic(true))
	if err != nil { // All else is numbers.
		return nil, fault.New(fault.InvalidData, "/data", "a level or a column's name is not UTF-8: save the file in that encoding")
	}
	return text, nil
}

// errDamaged is data that EncodeData did not write for this definition.
var errDamaged = fault.New(fault.InvalidData, "/data", "the data are damaged, or belong to another definition: export the model again, and send that unchanged")

// DecodeData returns a model with this one's definition, and the data that EncodeData wrote.
func (r *Running) DecodeData(ctx context.Context, text []byte) (*Running, error) {
	var e encoded
	if json.Unmarshal(text, &e, json.RejectUnknownMembers(true)) != nil || e.Dropped < 0 {
		return nil, errDamaged
	}
	if e.N == nil && e.Stats == nil {
		return newRunning(r.Definition, nil, e.Dropped), nil
	}
	d, err := r.skeleton(ctx, &e)
	if err != nil {
		return nil, errors.Join(errDamaged, err)
	}
	var u unpacker
	if e.Stats == nil {
		u.cells(&e, d)
		u.require((r.Noise.Groups == "") == (d.groups == nil))
	} else if rows := u.matrix(e.Stats, d.width+1); rows.Rows > 0 && d.formula == nil {
		d.n, d.stats = e.StatsN, &linear.Rows{Matrix: rows.Slice(0, rows.Rows-1, 0, rows.Cols), Rounding: rows.Row(rows.Rows - 1)}
	}
	d.units, d.coarse, d.cancelled = u.units(&e), e.Coarse, e.Cancelled
	for _, squares := range d.cancelled {
		u.require(squares >= 0 && squares < largest*largest*largest)
	}
	u.require((d.stats != nil || d.cells.len() > 0) && (len(d.units.terms) == d.width+1 || len(d.units.terms) == 0 && !d.hasTau(&r.Spec)))
	if u.damaged || d.checkNumbers() != nil {
		return nil, errDamaged
	}
	return newRunning(r.Definition, d, e.Dropped), nil
}

// roomy are the limits under which stored data are read: they were within those of their day, and must open under any.
var roomy = limit.Limits{Terms: 1 << 20, Coefficients: 1 << 20, HeldValues: math.MaxInt64}

// skeleton returns data of the encoded ones' shape, with no rows.
func (r *Running) skeleton(ctx context.Context, e *encoded) (*Data, error) {
	if r.Formula == "" {
		return asItIs(e.Names, len(e.Names), "", &roomy)
	}
	parsed, err := r.parseOver(e.Columns, &roomy)
	if err != nil {
		return nil, err
	}
	alike := func(v formula.Variable, f encodedFactor) bool {
		return v.Name == f.Name && (f.Levels != nil && v.Column != "" || f.Levels == nil && !v.Factor)
	}
	if !slices.EqualFunc(parsed.Variables, e.Variables, alike) {
		return nil, errDamaged
	}
	for v, f := range e.Variables {
		parsed.Variables[v].Factor = f.Levels != nil
	}
	return emptyData(ctx, &r.Spec, parsed, &roomy)
}

func (u *unpacker) cells(e *encoded, d *Data) {
	cs, width := &d.cells, d.width+1
	cs.n, cs.weight, cs.logWeight, cs.starts = unpack[float64](u, e.N), unpack[float64](u, e.Weight), unpack[float64](u, e.LogWeight), unpack[int32](u, e.Starts)
	cs.centres, cs.residues, cs.spreads = u.matrix(e.Centres, width), u.matrix(e.Residues, width), u.matrix(e.Spreads, width)
	count := cs.len()
	u.require(len(cs.weight) == count && len(cs.logWeight) == count && cs.centres.Rows == count && (cs.residues.Rows == 0 || cs.residues.Rows == count))
	u.require(len(cs.starts) == count+1 && cs.starts[0] == 0 && slices.IsSorted(cs.starts) && int(cs.starts[count]) == cs.spreads.Rows)
	if d.formula == nil {
		return
	}
	factor := func(v int, f encodedFactor) (levels []string, codes []int32) {
		if f.Levels == nil {
			return nil, nil
		}
		codes, d.numbered[v] = unpack[int32](u, f.Codes), f.Numbered
		_, twice := repeated(f.Levels)
		u.require(!twice && len(codes) == count && !slices.ContainsFunc(codes, func(code int32) bool { return code < 0 || int(code) >= len(f.Levels) }))
		return f.Levels, codes
	}
	for v, f := range e.Variables {
		d.levels[v], cs.levels[v] = factor(v, f)
	}
	d.groups, cs.groups = factor(len(d.levels), e.Groups)
	u.require(slices.IsSorted(cs.groups))
}

func (u *unpacker) units(e *encoded) (read units) {
	scatters, bins := u.matrix(e.Scatters, 3), u.matrix(e.Tally, 2)
	for i := range scatters.Rows {
		s := scatter{scatters.At(i, 0), scatters.At(i, 1), scatters.At(i, 2)}
		u.require(s.n > 0 && s.squares >= 0 && s.n+math.Abs(s.mean)+s.squares <= math.MaxFloat64)
		read.terms = append(read.terms, s)
	}
	if bins.Rows > 0 {
		read.precisions = tally{}
	}
	for i := range bins.Rows {
		b := bin{bins.At(i, 0), bins.At(i, 1)}
		u.require(b.count > 0 && b.least > 0 && b.count+b.least <= math.MaxFloat64)
		read.precisions.addMany(b.least, b.count)
	}
	return read
}

// checkNumbers refuses data that no later batch could make fit for use.
func (d *Data) checkNumbers() error {
	const mostSquares = 1e290
	cs, squares, positive := &d.cells, 0.0, d.stats == nil || d.n > 0
	addRows := func(m kernel.Matrix) {
		for i := range m.Rows {
			squares += kernel.Dot(m.Row(i), m.Row(i))
		}
	}
	for i, weight := range cs.weight {
		squares += weight*(1+kernel.Dot(cs.centres.Row(i), cs.centres.Row(i))) + math.Abs(cs.logWeight[i])
		positive = positive && weight > 0 && cs.n[i] > 0
	}
	addRows(cs.spreads)
	addRows(cs.residues)
	if d.stats != nil {
		addRows(d.stats.Matrix)
		squares += kernel.Dot(d.stats.Rounding, d.stats.Rounding)
	}
	n, _ := d.Counts()
	if !(squares < mostSquares && positive) {
		return fault.New(fault.InvalidData, "/data", "the terms of the model are too large or too small to be squared: rescale the columns or the weights")
	}
	return checkCount(n, "/data")
}
