package model

import (
	"gonum.org/v1/gonum/floats"

	"credence/internal/inference/multilevel"
	"credence/internal/inference/truncated"
)

// FitBytes estimates the memory that the model's fit takes.
func (m *Model) FitBytes() float64 {
	const triangles, perEffect = 6, 8
	effects := 0.0
	for _, g := range m.Core.Groupings {
		effects += float64(g.Levels * len(g.Columns))
	}
	dense, walls := float64(len(m.Core.Names))-effects, float64(len(m.Core.Constraints))
	related := min(walls, truncated.MostOrbitWalls)
	scans := multilevel.ScannerValues(dense, effects, len(m.Core.Groupings), len(m.Core.Groups))
	return 8 * (triangles*dense*(dense+walls) + related*related + effects*(dense+perEffect) + scans + m.noiseGroupValues())
}

// noiseGroupValues estimates a fit's copies of several noise groups' rows: one whole, and more over the columns that each has a mean in.
func (m *Model) noiseGroupValues() (values float64) {
	const copies = 8
	for _, g := range m.Core.Groups {
		if rows := g.Data.Matrix; len(m.Core.Groups) > 1 && rows.Rows > 0 {
			values += float64(rows.Rows) * float64(rows.Cols+copies*floats.Count(func(v float64) bool { return v != 0 }, rows.Row(0)))
		}
	}
	return values
}
