package table

import (
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/fault"
)

// Cells are the result of a GROUP BY.
type Cells struct {
	Levels  *Table // the columns that were grouped by, with a row for each cell
	Moments []Moments
}

// Moments describe a cell's other columns. Their shapes are not yet checked.
type Moments struct {
	N          float64
	Mean       []float64
	Covariance [][]float64 // NaN for null; nil if it is null or absent
	Index      int         // among the cells that were sent
}

// ReadCells reads [{"levels": {…}, "n": …, "mean": […], "covariance": [[…]]}, …].
func ReadCells(valid jsontext.Value, pointer string, mostColumns int64) (Cells, error) {
	s, cs := scanner{json: valid}, Cells{Levels: newTable(pointer)}
	t := cs.Levels
	t.byRow, t.within = true, "/levels"
	if !s.enter('[') {
		return cs, s.unexpected(pointer, "an array of cells")
	}
	for ; s.more(); t.rows++ {
		m, err := s.moments(t, mostColumns)
		if err != nil {
			return cs, err
		}
		cs.Moments = append(cs.Moments, m)
	}
	return cs, nil
}

// moments reads a cell, and adds its levels to t.
func (s *scanner) moments(t *Table, mostColumns int64) (m Moments, err error) {
	m = Moments{N: math.NaN(), Index: t.rows}
	at := func(steps ...any) string { return fault.Pointer(fault.Pointer(t.pointer, t.rows), steps...) }
	if !s.enter('{') {
		return m, s.unexpected(at(), "an object with levels, n, mean and covariance")
	}
	for err == nil && s.more() {
		switch key := s.text(); string(key) {
		case "levels":
			err = s.row(t, cellDepth(t.pointer)+1, mostColumns)
		case "n":
			m.N, err = s.count(func() string { return at("n") })
		case "mean":
			m.Mean, err = s.vector(NullIsError, func() string { return at("mean") })
		case "covariance":
			if s.peek() == 'n' {
				s.at += len("null")
			} else {
				m.Covariance, err = s.matrix(NullIsMissing, func() string { return at("covariance") })
			}
		default:
			err = fault.New(fault.InvalidRequest, at(string(key)), "a cell has no field %s: %s",
				fault.Quote(string(key)), fault.Suggest(string(key), []string{"levels", "n", "mean", "covariance"}))
		}
	}
	if err == nil && (math.IsNaN(m.N) || m.Mean == nil) {
		err = fault.New(fault.InvalidRequest, at(), "cell %d lacks n or mean: give each cell both", t.rows+1)
	}
	return m, err
}

func (s *scanner) count(pointer func() string) (float64, error) {
	if !startsNumber(s.peek()) {
		return 0, s.unexpected(pointer(), "a whole number")
	}
	n, literal := s.number()
	if n < 0 || n != math.Trunc(n) || math.IsInf(n, 0) {
		return 0, fault.New(fault.InvalidRequest, pointer(), "n is %s: it counts rows, so send a whole number, 0 or more", fault.Quote(string(literal)))
	}
	return n, nil
}

// Take returns some of the cells.
func (cs Cells) Take(rows []int32) Cells {
	part := Cells{cs.Levels.Take(rows), make([]Moments, len(rows))}
	for i, row := range rows {
		part.Moments[i] = cs.Moments[row]
	}
	return part
}

// Attach gives a table that no one else holds yet a further column of numbers.
func (t *Table) Attach(name string, values []float64) {
	if t.columns == nil {
		t.columns, t.names = map[string]*column{}, slices.Clip(t.names)
	}
	t.columns[name], t.names = &column{values: values, kinds: number}, append(t.names, name)
}
