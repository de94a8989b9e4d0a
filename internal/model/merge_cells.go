package model

import (
	"context"
	"math"

	"credence/internal/inference/kernel"
	"credence/internal/limit"
)

// piece is a cell that is to be joined with others.
type piece struct {
	cells *cells
	at    int
}

func (cs *cells) appendPieces(pieces []piece) []piece {
	for i := range cs.len() {
		pieces = append(pieces, piece{cs, i})
	}
	return pieces
}

// joinCells makes a cell of each set of pieces, of which there is at least one. levels and groups hold the codes of every piece.
func joinCells(ctx context.Context, pieces []piece, sets partition, levels [][]int32, groups []int32, limits *limit.Limits) (cells, error) {
	width := pieces[0].cells.centres.Cols
	spreadRows := func(set []int32) int {
		count := len(set) - 1
		for _, i := range set {
			p := pieces[i]
			count += int(p.cells.starts[p.at+1] - p.cells.starts[p.at])
		}
		return count
	}
	cs, err := emptyCells(sets, width, spreadRows, levels, groups, limits)
	if err != nil {
		return cs, err
	}
	row := make([]float64, width)
	cs.residues = kernel.NewMatrix(cs.len(), width)
	for i := range cs.len() {
		set, centre := sets.set(i), cs.residues.Row(i)
		spread, origin := kernel.NewStack(cs.spread(i), spreadRows(set)), pieces[set[0]].centre()
		for k, member := range set {
			from, at := pieces[member].cells, pieces[member].at
			// As in folder.contrast, with a piece for a row. The centre is measured from the first's, until the end.
			share := from.weight[at] / (cs.weight[i] + from.weight[at])
			root := math.Sqrt(cs.weight[i] * share)
			for j, v := range from.centres.Row(at) {
				difference := v - origin[j] - centre[j]
				if from.residues.Rows > 0 {
					difference += from.residues.At(at, j)
				}
				row[j], centre[j] = root*difference, centre[j]+share*difference
			}
			if k > 0 {
				spread.Add(row)
			}
			for r := from.starts[at]; r < from.starts[at+1]; r++ {
				spread.Add(from.spreads.Row(int(r)))
			}
			cs.n[i], cs.weight[i], cs.logWeight[i] = cs.n[i]+from.n[at], cs.weight[i]+from.weight[at], cs.logWeight[i]+from.logWeight[at]
		}
		spread.Flush()
		for j, shift := range centre {
			sum := origin[j] + shift
			cs.centres.Set(i, j, sum)
			centre[j] = origin[j] - sum + shift
		}
		if err := ctx.Err(); err != nil {
			return cs, err
		}
	}
	return cs, nil
}

func (p piece) centre() []float64 { return p.cells.centres.Row(p.at) }
