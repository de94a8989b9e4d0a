package model

import (
	"credence/internal/formula"
	"credence/internal/table"
)

// Spec is a regression model as a caller states it, less its data.
type Spec struct {
	Formula     string   `json:"formula,omitempty"`
	Prior       Prior    `json:"prior,omitzero"`
	Noise       Noise    `json:"noise,omitzero"`
	Constraints []string `json:"constraints,omitempty"`
	Missing     string   `json:"missing,omitempty"` // "error", the default, or "drop"

	by       string  // the column of which the data hold one level, and which a formula's dot leaves out
	unplaced float64 // the rows that had no level of it

	settled *formula.Formula // as a Running model's data so far have it, or all the levels of by; nil before any

	// Of a Running model.
	running bool
	labels  map[string][]string // has the columns that are factors whatever they hold
	earlier map[string][]string // each factor's levels so far, declared or seen
}

// Prior states what is known of the coefficients and scales before the data.
type Prior struct {
	Coefficients    map[string]NormalPrior `json:"coefficients,omitempty"` // by linear expression
	Joint           *JointPrior            `json:"joint,omitempty"`
	Default         *NormalPrior           `json:"default,omitempty"`
	RelativeToSigma bool                   `json:"relative_to_sigma,omitzero"`
	Sigma           *ScalePrior            `json:"sigma,omitempty"`
	GroupSigma      map[string]ScalePrior  `json:"group_sigma,omitempty"`  // by noise group
	Hierarchical    map[string]SetPrior    `json:"hierarchical,omitempty"` // by the set's name
	Tau             map[string]ScalePrior  `json:"tau,omitempty"`          // by what stands in the brackets of tau[…]
}

// SetPrior says that some coefficients are each N(μ, τ²).
type SetPrior struct {
	Coefficients []string     `json:"coefficients"` // names, or patterns with [*]
	Mu           *NormalPrior `json:"mu,omitempty"` // nil for flat
}

// NormalPrior is N(Mean, SD²). An SD of 0 pins the value.
type NormalPrior struct {
	Mean float64 `json:"mean"`
	SD   float64 `json:"sd"`
}

// JointPrior is a multivariate normal, by its covariance or its precision.
type JointPrior struct {
	Names      []string    `json:"names"`
	Mean       []float64   `json:"mean"`
	Covariance [][]float64 `json:"covariance,omitempty"`
	Precision  [][]float64 `json:"precision,omitempty"`
}

// ScalePrior is the prior of a standard deviation. Each family has its own fields.
type ScalePrior struct {
	Family string   `json:"family"`
	Nu     *float64 `json:"nu,omitempty"`
	Sigma2 *float64 `json:"sigma2,omitempty"`
	Scale  *float64 `json:"scale,omitempty"`
	SD     *float64 `json:"sd,omitempty"`
}

// Noise states the covariance of the errors.
type Noise struct {
	Groups             string      `json:"groups,omitempty"`
	Weights            string      `json:"weights,omitempty"`
	SD                 any         `json:"sd,omitempty"` // a column's name (string) or one value (float64)
	Covariance         [][]float64 `json:"covariance,omitempty"`
	RelativeCovariance [][]float64 `json:"relative_covariance,omitempty"`
}

// Source is a regression's data, in exactly one of its forms.
type Source struct {
	Table   *table.Table
	Matrix  *Matrix
	Stats   *Stats
	Moments *Moments
}

// Matrix is a design matrix taken as it is, and its response. NaN is a missing value.
type Matrix struct {
	X     [][]float64
	Y     []float64
	Names []string // x1, x2, … if nil
}

// Stats are a regression's sufficient statistics.
type Stats struct {
	Names []string    `json:"names"` // x1, x2, … if nil
	N     float64     `json:"n"`
	XtX   [][]float64 `json:"xtx"`
	XtY   []float64   `json:"xty"`
	YtY   float64     `json:"yty"`
}

// Sample is the data of the one-sample model: Y, or else its count, mean and
// variance (with divisor N − 1). The zero value is no data.
type Sample struct {
	Y        []float64 `json:"y"`
	N        float64   `json:"n"`
	Mean     float64   `json:"mean"`
	Variance float64   `json:"variance"`
}

// NormalInvChi2 is μ | σ² ~ N(Mu, σ²/Kappa) with σ² ~ Inv-χ²(Nu, Sigma2):
// the one-sample model's prior, and its posterior.
type NormalInvChi2 struct {
	Mu     float64 `json:"mu"`
	Kappa  float64 `json:"kappa"`
	Nu     float64 `json:"nu"`
	Sigma2 float64 `json:"sigma2"`
}

// PriorUsed lists every prior in force, with the defaults filled in.
type PriorUsed struct {
	Coefficients    []StatedPrior // in the order of their subjects
	Joint           *JointPrior
	RelativeToSigma bool
	Sigma           *ScalePrior
	GroupSigma      map[string]ScalePrior
	Hierarchical    map[string]SetPrior
	Tau             map[string]ScalePrior
	Flat            []string // the directions with no prior, as expressions
}

// StatedPrior is the prior of a coefficient, or of a linear expression.
type StatedPrior struct {
	Subject string
	NormalPrior
}
