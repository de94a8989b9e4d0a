package model

import (
	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/table"
)

// Split is data, and rows to predict, parted by the levels of a column.
type Split struct {
	Levels []string
	Spec   Spec // of each level's model

	source  Source
	rows    partition
	predict *table.Table
	newRows [][]int32 // of each level; nil where every model predicts them all
}

// NewSplit parts data by a column. It refuses the faults that belong to no one level.
func NewSplit(spec *Spec, source Source, predict *table.Table, by string, limits *limit.Limits) (*Split, error) {
	s, t := &Split{Spec: *spec, source: source, predict: predict}, source.Table
	if s.Spec.by = by; source.Moments != nil {
		t = source.Moments.Cells.Levels
	}
	switch {
	case t == nil:
		return nil, fault.New(fault.InvalidData, "/by", "by names a column, but the data have none: send them as columns, rows or moments, with a formula")
	case spec.Noise.matrix() != nil:
		return nil, fault.New(fault.InvalidRequest, "/by", "a noise matrix belongs to one model: send each level with its own matrix, to /v1/batch")
	}
	if err := spec.Noise.check(source); err != nil {
		return nil, err
	}
	if err := s.checkFormula(limits); err != nil {
		return nil, err
	}

	f := spec.frame(t)
	f.require(by, "/by")
	factor := f.factor(by)
	switch {
	case f.err != nil:
		return nil, f.err
	case len(factor.Levels) == 0:
		return nil, fault.New(fault.InvalidData, "/by", "no row has a value of %s, so there is no model to fit: add rows", fault.Quote(by))
	}
	if err := limit.Check(float64(len(factor.Levels)), limits.Predictions, "max-predictions", "models", "/by"); err != nil {
		return nil, err
	}
	s.Levels, s.rows = factor.Levels, newPartition(f.kept(), factor.Codes)
	for row, skipped := range f.skipped {
		if m := source.Moments; skipped && m != nil {
			s.Spec.unplaced += m.Cells.Moments[row].N
		} else if skipped {
			s.Spec.unplaced++
		}
	}
	if predict == nil || !predict.Has(by) {
		return s, nil
	}
	return s, s.routeNewRows(by)
}

// checkFormula reads a table's formula once for all the levels.
func (s *Split) checkFormula(limits *limit.Limits) (err error) {
	if m := s.source.Moments; m != nil {
		_, _, err = m.parse(&s.Spec, limits)
	} else {
		s.Spec.settled, err = s.Spec.parse(s.source.Table.Names(), limits)
	}
	return err
}

// routeNewRows gives each row to predict to its level.
func (s *Split) routeNewRows(by string) error {
	f := newFrame(s.predict, errMissingInNewRow)
	factor := f.factor(by)
	if f.err != nil {
		return f.err
	}
	places := match(factor.Levels, s.Levels)
	s.newRows = make([][]int32, len(s.Levels))
	for row, code := range factor.Codes {
		place, level := places[code], factor.Levels[code]
		if place < 0 {
			return fault.New(fault.InvalidData, s.predict.Pointer(by, row), "the data have no level %s of %s, and so no model for row %d of predict: %s",
				fault.Quote(level), fault.Quote(by), row+1, fault.Suggest(level, s.Levels))
		}
		s.newRows[place] = append(s.newRows[place], int32(row))
	}
	return nil
}

// Unplaced counts the rows that were dropped for lack of a level of the column that parts the data.
func (m *Model) Unplaced() (column string, rows float64) {
	if m.spec == nil {
		return "", 0
	}
	return m.spec.by, m.spec.unplaced
}

// Part returns a level's data, and its rows to predict if it has any.
func (s *Split) Part(level int) (source Source, predict *table.Table) {
	if m := s.source.Moments; m != nil {
		source.Moments = &Moments{m.Names, m.Cells.Take(s.rows.set(level))}
	} else {
		source.Table = s.source.Table.Take(s.rows.set(level))
	}
	switch {
	case s.newRows == nil:
		predict = s.predict
	case s.newRows[level] != nil:
		predict = s.predict.Take(s.newRows[level])
	}
	return source, predict
}
