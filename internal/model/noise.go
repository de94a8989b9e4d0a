package model

import (
	"credence/internal/fault"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
)

// matrix returns the known or relative covariance, if there is one.
func (n *Noise) matrix() [][]float64 {
	if n.Covariance != nil {
		return n.Covariance
	}
	return n.RelativeCovariance
}

func (n *Noise) sdColumn() string {
	name, _ := n.SD.(string)
	return name
}

// weightColumns lists the columns that describe each row's precision. A formula's dot leaves them out.
func (n *Noise) weightColumns() []string { return []string{n.Weights, n.sdColumn()} }

// known returns σ where the noise model fixes it. Errors that are known row by row are weights, with σ = 1.
func (n *Noise) known() (sd float64, ok bool) {
	if sd, ok := n.SD.(float64); ok {
		return sd, true
	}
	return 1, n.SD != nil || n.Covariance != nil
}

// check refuses parts of a noise model that contradict one another or the form of the data.
func (n *Noise) check(source Source) error {
	byColumn := n.Groups != "" || n.Weights != "" || n.sdColumn() != ""
	sd, _ := n.known()
	switch {
	case n.Covariance != nil && n.RelativeCovariance != nil, n.matrix() != nil && (byColumn || n.SD != nil):
		return fault.New(fault.InvalidRequest, "/noise", "a noise matrix is the whole noise model: remove the other fields of noise")
	case n.Groups != "" && n.SD != nil:
		return fault.New(fault.InvalidRequest, "/noise",
			"noise.groups estimates each group's sigma, and noise.sd states it: keep one, or fix some groups in prior.group_sigma")
	case byColumn && source.Table == nil && source.Moments == nil:
		return fault.New(fault.InvalidData, "/noise", "noise names a column, but the data have none: send them as columns or rows, with a formula")
	case n.matrix() != nil && (source.Stats != nil || source.Moments != nil):
		return fault.New(fault.InvalidData, "/noise", "a noise matrix needs the rows: send them, or compute the sums from whitened rows")
	}
	return checkScale(sd, "/noise/sd", fault.InvalidData)
}

// readWeights returns each row's precision relative to 1/σ², or nil if all are 1.
// A row of weight 0 says nothing, and is skipped.
func (n *Noise) readWeights(f *frame) []float64 {
	var weights, sds []float64
	if n.sdColumn() != "" {
		f.require(n.sdColumn(), "/noise/sd")
		sds = f.numbers(n.sdColumn())
	}
	if n.Weights != "" {
		f.require(n.Weights, "/noise/weights")
		weights = f.numbers(n.Weights)
		for row, w := range weights {
			f.skipped[row] = f.skipped[row] || w == 0
		}
		f.positive(n.Weights, weights)
	}
	if sds == nil {
		return weights
	}
	f.positive(n.sdColumn(), sds)
	precisions := make([]float64, len(sds))
	for row, sd := range sds {
		if precisions[row] = 1 / (sd * sd); weights != nil {
			precisions[row] *= weights[row]
		}
	}
	return precisions
}

// whitener returns W, such that W·errors are independent and alike, and log det WᵀW.
// The matrix covers all the rows that were sent, of which only some may be kept.
func (n *Noise) whitener(kept []int32, sent int) (w kernel.Matrix, logWeight float64, err error) {
	pointer, matrix := "/noise/covariance", n.matrix()
	if n.Covariance == nil {
		pointer = "/noise/relative_covariance"
	}
	if len(matrix) != sent {
		return w, 0, fault.New(fault.InvalidData, pointer, "the data have %d rows and the noise matrix %d: make it %d by %d", sent, len(matrix), sent, sent)
	}
	for i, row := range matrix {
		if len(row) != sent {
			return w, 0, fault.New(fault.InvalidData, fault.Pointer(pointer, i),
				"row %d of the noise matrix has %d values: make it %d by %d", i+1, len(row), sent, sent)
		}
	}
	if len(kept) < sent {
		subset := make([][]float64, len(kept))
		for i, row := range kept {
			for _, column := range kept {
				subset[i] = append(subset[i], matrix[row][column])
			}
		}
		matrix = subset
	}
	root, err := linear.NewRoot(matrix)
	if err != nil {
		return w, 0, fault.New(fault.InvalidData, pointer, "the noise matrix %v. Check its entries", err)
	}
	if root.U.Rows < len(kept) {
		return w, 0, fault.New(fault.InvalidData, pointer,
			"the noise matrix is singular, so some rows would have no noise of their own: remove repeated rows, or add a little to its diagonal")
	}
	w, _ = root.Whiten()
	return w, -2 * linear.LogDet(root.U, len(kept)), nil
}
