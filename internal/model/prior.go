package model

import (
	"math"
	"slices"
	"strings"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/inference/kernel"
	"credence/internal/inference/linear"
	"credence/internal/limit"
	"credence/internal/list"
)

// addCoefficientPriors writes each prior on the coefficients as rows of the regression.
func (m *Model) addCoefficientPriors(limits *limit.Limits) error {
	prior, k := &m.spec.Prior, m.ordinary-len(m.Core.Sets)
	held := float64(len(prior.Coefficients)) * float64(m.ordinary)
	if err := limits.Hold(held, "values in its prior's rows", "/prior/coefficients"); err != nil {
		return err
	}
	m.Core.Relative = prior.RelativeToSigma
	m.PriorUsed.RelativeToSigma, m.PriorUsed.Joint = prior.RelativeToSigma, prior.Joint
	count := len(prior.Coefficients)
	if prior.Default != nil {
		count += k
	}
	m.PriorUsed.Coefficients, m.Core.Priors = make([]StatedPrior, 0, count), slices.Grow(m.Core.Priors, count)

	mentioned := make([]bool, len(m.Core.Names))
	for _, set := range m.Core.Sets {
		for _, j := range set.Members {
			mentioned[j] = true
		}
	}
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
	for _, text := range list.Keys(prior.Coefficients) {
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
	for j, name := range m.Core.Names[:k] {
		if prior.Default != nil && !mentioned[j] && name != "Intercept" {
			if err := m.addNormal(name, coefficient(j), *prior.Default, "/prior/default"); err != nil {
				return err
			}
		}
	}
	slices.SortStableFunc(m.PriorUsed.Coefficients, func(a, b StatedPrior) int { return strings.Compare(a.Subject, b.Subject) })
	// An odd name may be spelt like an expression of others, and a reply cannot repeat a key.
	m.PriorUsed.Coefficients = slices.CompactFunc(m.PriorUsed.Coefficients, func(a, b StatedPrior) bool { return a.Subject == b.Subject })
	return nil
}

func coefficient(j int) expression.Linear {
	return expression.Linear{Terms: []expression.Term{{Index: j, Weight: 1}}}
}

func (m *Model) addNormal(text string, l expression.Linear, prior NormalPrior, pointer string) error {
	m.PriorUsed.Coefficients = append(m.PriorUsed.Coefficients, StatedPrior{text, prior})
	return m.addRow(l, prior, pointer)
}

func (m *Model) addRow(l expression.Linear, prior NormalPrior, pointer string) error {
	if err := prior.check(pointer); err != nil {
		return err
	}
	l.Constant -= prior.Mean
	m.Core.Priors = append(m.Core.Priors, inference.PriorRow{Linear: l, SD: prior.SD, Pointer: pointer})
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
	size := len(joint.Names)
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
	subjects := make([]expression.Linear, size)
	var used []int // the coefficients that they mention, which may be few among many
	for i, name := range joint.Names {
		l, err := subject(name, fault.Pointer("/prior/joint/names", i))
		if err == nil {
			err = NormalPrior{Mean: joint.Mean[i]}.check(fault.Pointer("/prior/joint/mean", i))
		}
		if err != nil {
			return err
		}
		subjects[i] = l
		for _, term := range l.Terms {
			used = append(used, term.Index)
		}
	}
	slices.Sort(used)
	used = slices.Compact(used)
	k := len(used)
	if err := limits.Hold(float64(size)*float64(k), "values in its prior's rows", "/prior/joint"); err != nil {
		return err
	}
	deviations := kernel.NewMatrix(size, k+1) // each name less its mean, with the constant last
	for i, l := range subjects {
		for _, term := range l.Terms {
			at, _ := slices.BinarySearch(used, term.Index)
			deviations.Set(i, at, term.Weight)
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
			for t := range l.Terms {
				l.Terms[t].Index = used[l.Terms[t].Index]
			}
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
