package model

import (
	"maps"
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/limit"
)

// addCoefficientPriors writes each prior on the coefficients as rows of the regression.
func (m *Model) addCoefficientPriors(limits *limit.Limits) error {
	prior, k := &m.spec.Prior, len(m.Core.Names)
	held := float64(len(prior.Coefficients)) * float64(k)
	if err := limit.Check(held, limits.HeldValues, "max-held-values", "values in its prior's rows", "/prior/coefficients"); err != nil {
		return err
	}
	m.Core.Relative = prior.RelativeToSigma
	m.PriorUsed.RelativeToSigma, m.PriorUsed.Joint = prior.RelativeToSigma, prior.Joint
	m.PriorUsed.Coefficients = make(map[string]NormalPrior, k)

	mentioned := make([]bool, k)
	subject := func(text, pointer string) (expression.Linear, error) {
		l, err := m.Scope.Linear(text)
		if err == nil && len(l.Terms) == 0 {
			err = fault.New(fault.InvalidPrior, "", "%s holds no coefficient, so it cannot have a prior", fault.Quote(text))
		}
		for _, term := range l.Terms {
			mentioned[term.Index] = true
		}
		return l, fault.At(pointer, err)
	}
	for _, text := range slices.Sorted(maps.Keys(prior.Coefficients)) {
		pointer := fault.Pointer("/prior/coefficients", text)
		l, err := subject(text, pointer)
		if err == nil {
			err = m.addNormal(text, l, prior.Coefficients[text], pointer)
		}
		if err != nil {
			return err
		}
	}
	if prior.Joint != nil {
		if err := m.addJoint(prior.Joint, subject, limits); err != nil {
			return err
		}
	}
	for j, name := range m.Core.Names {
		if prior.Default != nil && !mentioned[j] && name != "Intercept" {
			if err := m.addNormal(name, coefficient(j), *prior.Default, "/prior/default"); err != nil {
				return err
			}
		}
	}
	return nil
}

func coefficient(j int) expression.Linear {
	return expression.Linear{Terms: []expression.Term{{Index: j, Weight: 1}}}
}

func (m *Model) addNormal(text string, l expression.Linear, prior NormalPrior, pointer string) error {
	if err := prior.check(pointer); err != nil {
		return err
	}
	l.Constant -= prior.Mean
	m.Core.Priors = append(m.Core.Priors, inference.PriorRow{Linear: l, SD: prior.SD, Pointer: pointer})
	m.PriorUsed.Coefficients[text] = prior
	return nil
}

func (p NormalPrior) check(pointer string) error {
	if math.Abs(p.Mean) > largest {
		return fault.New(fault.InvalidPrior, pointer, "the mean %g is beyond the %g that can be squared safely: rescale the model", p.Mean, largest)
	}
	if p.SD == 0 {
		return nil
	}
	return checkScale(p.SD, pointer, fault.InvalidPrior)
}

// addJoint writes a multivariate normal as independent rows. A direction with
// no variance becomes a pin, and one with no precision stays flat.
func (m *Model) addJoint(joint *JointPrior, subject func(text, pointer string) (expression.Linear, error), limits *limit.Limits) error {
	size, k := len(joint.Names), len(m.Core.Names)
	pointer, matrix := "/prior/joint/covariance", joint.Covariance
	if matrix == nil {
		pointer, matrix = "/prior/joint/precision", joint.Precision
	}
	if err := limit.Check(float64(size), limits.Coefficients, "max-coefficients", "names in its joint prior", "/prior/joint/names"); err != nil {
		return err
	}
	if len(joint.Mean) != size || len(matrix) != size {
		return fault.New(fault.InvalidPrior, "/prior/joint",
			"there are %d names, %d means and %d rows in the matrix: give one of each for every name", size, len(joint.Mean), len(matrix))
	}
	if name, found := repeated(joint.Names); found {
		return fault.New(fault.InvalidPrior, "/prior/joint/names", "%s is named twice: name it once", fault.Quote(name))
	}
	deviations := kernel.NewMatrix(size, k+1) // each name less its mean, with the constant last
	for i, name := range joint.Names {
		l, err := subject(name, fault.Pointer("/prior/joint/names", i))
		if err == nil {
			err = NormalPrior{Mean: joint.Mean[i]}.check(fault.Pointer("/prior/joint/mean", i))
		}
		if err != nil {
			return err
		}
		for _, term := range l.Terms {
			deviations.Set(i, term.Index, term.Weight)
		}
		deviations.Set(i, k, l.Constant-joint.Mean[i])
	}

	root, err := linear.NewRoot(matrix)
	if err != nil {
		return fault.New(fault.InvalidPrior, pointer, "the matrix %v. Check its entries, and give them to full precision", err)
	}
	add := func(combinations kernel.Matrix, sd float64) {
		rows := kernel.Product(combinations, deviations)
		for i := range rows.Rows {
			l := inference.Sparse(rows.Row(i)[:k], rows.At(i, k))
			m.Core.Priors = append(m.Core.Priors, inference.PriorRow{Linear: l, SD: sd, Pointer: pointer})
		}
	}
	if joint.Covariance == nil {
		add(root.Rows(), 1)
		return nil
	}
	independent, pinned := root.Whiten()
	add(independent, 1)
	add(pinned, 0)
	return nil
}
