// Package inference computes the posterior of the normal linear model
//
//	y | β, σ ~ N(Xβ, σ²_g / w)
//
// under normal priors on β, stated as extra rows, and a prior on each noise
// group's σ. It is stateless: it knows no HTTP, JSON, clock or global random source.
//
// Fit is the way in. It reduces a Model to a system (pins eliminated, propriety
// proved), picks the method, and returns a Posterior.
package inference

import (
	"credence/internal/expression"
	"credence/internal/inference/linear"
)

// Model is a likelihood and its prior, in numbers.
type Model struct {
	// Names has the ordinary coefficients, which the sets' means are among, and then any group effects.
	Names       []string
	Groups      []Group
	Priors      []PriorRow
	Relative    bool // each prior's SD is a multiple of σ; there must be one group
	Constraints []Constraint

	Sets      []Set
	Groupings []Grouping
	Rows      Rows // only where there are groupings

	deviations []deviation // what the sets and groupings come to, in the dense part of a hierarchical model
}

// Group is the rows that share a σ.
type Group struct {
	Name      string      // empty where the model has no noise groups
	N         float64     // the number of rows
	LogWeight float64     // Σ log wᵢ
	Data      linear.Rows // stands for √w·[X y], over the ordinary coefficients
	Prior     ScalePrior  // nil where σ is known
	SD        float64     // σ, where it is known
}

// PriorRow says that a linear function of β is N(0, SD²). An SD of 0 pins it.
type PriorRow struct {
	expression.Linear
	SD      float64
	Pointer string // where the request states it, for messages
}

// Constraint is an inequality or an equality that β must satisfy.
type Constraint struct {
	expression.Comparison
	Pointer string
}

// Quantity is a linear function of β, plus independent normal shocks such as a new row's noise.
type Quantity struct {
	expression.Linear
	Shocks []Shock
}

// Shock is Weight·z or Weight·σ·z, for a standard normal z.
type Shock struct {
	Source int // quantities with the same Source share their z
	Weight float64
	Scale  int // which of the model's Scales, or Absolute
}

// Absolute marks a Shock that no unknown σ multiplies.
const Absolute = -1

// dense spells out "l = 0" as a row (a, b) over k coefficients, with aᵀβ = b.
func dense(l expression.Linear, k int) []float64 {
	row := make([]float64, k+1)
	for _, term := range l.Terms {
		row[term.Index] = term.Weight
	}
	row[k] = -l.Constant
	return row
}

// Sparse returns the function aᵀβ + constant.
func Sparse(a []float64, constant float64) expression.Linear {
	l := expression.Linear{Constant: constant}
	for j, weight := range a {
		if weight != 0 {
			l.Terms = append(l.Terms, expression.Term{Index: j, Weight: weight})
		}
	}
	return l
}
