package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"credence/internal/expression"
	"credence/internal/inference"
	"credence/internal/inference/dist"
)

// priorCDF returns an output's distribution function under the prior, before any constraints.
// It is nil where that is improper, a point, or set by a hierarchy.
func (p *plan) priorCDF(o *output) func(x float64) float64 {
	core := &p.model.Core
	if one := p.model.OneSample; one != nil && one.Kappa == 0 {
		return nil
	}
	if o.power > 0 {
		law := scaleLawOf(scalePrior(core, core.Scales()[o.scale]))
		if law == nil {
			return nil
		}
		return func(x float64) float64 { return law.CDF(math.Pow(max(x, 0), 1/float64(o.power))) }
	}
	mean, sd, proper := priorMoments(core, o.quantity.Linear)
	if !proper || sd == 0 {
		return nil
	}
	sigmas := []float64{1}
	if core.Relative {
		if sigmas = typicalSigmas(&core.Groups[0]); sigmas == nil {
			return nil
		}
	}
	return func(x float64) (sum float64) {
		for _, sigma := range sigmas {
			sum += dist.Normal{}.CDF((x - mean) / (sd * sigma))
		}
		return sum / float64(len(sigmas))
	}
}

// typicalSigmas returns equally likely values of a group's σ, or nil if its prior is improper.
func typicalSigmas(g *inference.Group) []float64 {
	if g.Prior == nil {
		return []float64{g.SD}
	}
	law := g.Prior.Law()
	if law == nil {
		return nil
	}
	sigmas := make([]float64, 200)
	for i := range sigmas {
		sigmas[i] = law.Quantile((float64(i) + 0.5) / float64(len(sigmas)))
	}
	return sigmas
}

// scalePrior finds a σ's or a τ's prior.
func scalePrior(core *inference.Model, scale inference.Scale) inference.ScalePrior {
	for _, g := range core.Groups {
		if scale.Kind == inference.Sigma && g.Name == scale.Name {
			return g.Prior
		}
	}
	for _, spread := range core.Spreads() {
		if scale.Kind == inference.Tau && spread.Name == scale.Name {
			return spread.Prior
		}
	}
	return nil
}

// scaleLawOf is nil for a correlation, which has no such prior.
func scaleLawOf(prior inference.ScalePrior) inference.PriorLaw {
	if prior == nil {
		return nil
	}
	return prior.Law()
}

// priorMoments returns the mean and sd that the prior's rows give to a linear function. By Gauss and
// Markov they are those of the combination of rows that equals it with the least variance. If none does, it is flat.
func priorMoments(core *inference.Model, l expression.Linear) (mean, sd float64, proper bool) {
	const tolerance = 1e-12
	rows, places := linkedRows(core, l)
	if rows == nil {
		return 0, 0, false
	}
	a, target := mat.NewDense(len(places), len(rows), nil), mat.NewVecDense(len(places), nil)
	constants, sds := mat.NewVecDense(len(rows), nil), mat.NewDiagDense(len(rows), nil)
	for i, row := range rows {
		size := 0.0
		for _, term := range row.Terms {
			size = math.Hypot(size, term.Weight)
		}
		for _, term := range row.Terms {
			a.Set(places[term.Index], i, term.Weight/size)
		}
		constants.SetVec(i, row.Constant/size)
		sds.SetDiag(i, row.SD/size)
	}
	for _, term := range l.Terms {
		target.SetVec(places[term.Index], term.Weight)
	}
	var svd mat.SVD
	var weights, miss, spread mat.VecDense
	if !svd.Factorize(a, mat.SVDFull) || svd.Rank(tolerance) == 0 {
		return 0, 0, false
	}
	rank := svd.Rank(tolerance)
	svd.SolveVecTo(&weights, target, rank)
	miss.MulVec(a, &weights)
	if miss.SubVec(&miss, target); miss.Norm(2) > math.Sqrt(tolerance)*target.Norm(2) {
		return 0, 0, false
	}
	if spread.MulVec(sds, &weights); rank < len(rows) {
		var v, scaled mat.Dense
		var step, change mat.VecDense
		svd.VTo(&v)
		free := v.Slice(0, len(rows), rank, len(rows))
		if scaled.Mul(sds, free); svd.Factorize(&scaled, mat.SVDFull) && svd.Rank(tolerance) > 0 {
			svd.SolveVecTo(&step, &spread, svd.Rank(tolerance))
			change.MulVec(free, &step)
			weights.SubVec(&weights, &change)
			spread.MulVec(sds, &weights)
		}
	}
	return l.Constant - mat.Dot(&weights, constants), spread.Norm(2), true
}

// linkedRows returns the prior's rows that bear on a function, and a place for each coefficient in them.
// There are none if a hierarchy bears on it too, or if they are too many to solve for a picture.
func linkedRows(core *inference.Model, l expression.Linear) (rows []inference.PriorRow, places map[int]int) {
	const mostLinked = 200
	places = map[int]int{}
	linked := func(j int) bool { _, ok := places[j]; return ok }
	link := func(terms []expression.Term) {
		for _, term := range terms {
			if !linked(term.Index) {
				places[term.Index] = len(places)
			}
		}
	}
	link(l.Terms)
	taken := make([]bool, len(core.Priors))
	for before := -1; before < len(rows); {
		before = len(rows)
		for i, row := range core.Priors {
			if !taken[i] && slices.ContainsFunc(row.Terms, func(t expression.Term) bool { return t.Weight != 0 && linked(t.Index) }) {
				taken[i], rows = true, append(rows, row)
				link(row.Terms)
			}
		}
		if max(len(rows), len(places)) > mostLinked {
			return nil, nil
		}
	}
	if slices.ContainsFunc(core.Sets, func(s inference.Set) bool { return slices.ContainsFunc(s.Members, linked) }) {
		return nil, nil
	}
	return rows, places
}
