package report

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/list"
	"credence/internal/model"
)

// WriteJSON appends the summary. Equal summaries give equal bytes.
//
// What every summary has, and what grows with it, is written here directly: that is about twice as fast as by reflection.
func (s *Summary) WriteJSON(to *bytes.Buffer) error {
	to.Grow(s.usualBytes())
	w := jsonWriter{text: to.AvailableBuffer()}
	w.quoted(`{"method":`, s.Method)
	w.number(`,"n":`, s.N)
	w.number(`,"dropped":`, float64(s.Dropped))
	if s.Seed != nil {
		w.text = strconv.AppendUint(append(w.text, `,"seed":`...), *s.Seed, 10)
	}
	if s.Draws > 0 {
		w.number(`,"draws":`, float64(s.Draws))
	}
	w.marginals(`,"parameters":`, s.Parameters)
	if s.Derived != nil {
		w.marginals(`,"derived":`, s.Derived)
	}
	if len(s.Hypotheses) > 0 {
		w.reflected(`,"hypotheses":`, s.Hypotheses)
	}
	if len(s.Predictions) > 0 {
		w.array(`,"predictions":`, len(s.Predictions), func(i int) {
			w.marginal(`{"expected":`, &s.Predictions[i].Expected)
			w.marginal(`,"observed":`, s.Predictions[i].Observed)
			w.raw("}")
		})
	}
	if len(s.Comparison) > 0 {
		w.reflected(`,"comparison":`, s.Comparison)
	}
	optional(&w, `,"check":`, s.Check)
	optional(&w, `,"constraints":`, s.Constraints)
	w.number(`,"log_marginal_likelihood":`, float64(s.LogMarginalLikelihood))
	if s.Posterior != nil {
		w.prior(`,"posterior":`, s.Posterior)
	}
	w.prior(`,"prior_used":`, s.PriorUsed)
	optional(&w, `,"explain":`, s.Explain)
	w.array(`,"warnings":`, len(s.Warnings), func(i int) { w.reflected("", s.Warnings[i]) })
	if w.raw("}"); w.err == nil {
		to.Write(w.text)
	}
	return w.err
}

// numberBytes is about the most text that a number takes.
const numberBytes = 24

// usualBytes is about the length of the parts that can be long, which spares them from being copied as they grow.
func (s *Summary) usualBytes() int {
	each := 10 // the figures of a marginal, and the words around them
	if len(s.Parameters) > 0 {
		each += len(s.Parameters[0].Value.Quantiles)
	}
	figures := each * (len(s.Parameters) + len(s.Derived) + 2*len(s.Predictions))
	if c, ok := s.Posterior.(*Conjugate); ok {
		figures += len(c.Names) * len(c.Names)
	}
	return numberBytes * figures
}

// MarshalJSONTo writes a marginal within a part that is written by reflection.
func (m *Marginal) MarshalJSONTo(enc *jsontext.Encoder) error {
	var w jsonWriter
	w.marginal("", m)
	return cmp.Or(w.err, enc.WriteValue(w.text))
}

// MarshalJSONTo writes the number, or null if it is not finite.
func (n Number) MarshalJSONTo(enc *jsontext.Encoder) error {
	w := jsonWriter{text: enc.AvailableBuffer()}
	w.number("", float64(n))
	return enc.WriteValue(w.text)
}

func (w *jsonWriter) marginals(lead string, named Ordered[Marginal]) {
	w.list(lead, "{}", len(named), func(i int) {
		w.quoted("", named[i].Name)
		w.marginal(":", &named[i].Value)
	})
}

func (w *jsonWriter) marginal(lead string, m *Marginal) {
	if w.raw(lead); m == nil {
		w.raw("null")
		return
	}
	w.number(`{"mean":`, float64(m.Mean))
	w.number(`,"sd":`, float64(m.SD))
	w.list(`,"quantiles":`, "{}", len(m.Quantiles), func(i int) { w.plainMember(m.Quantiles[i].Name, float64(m.Quantiles[i].Value)) })
	if d := &m.Distribution; d.Family != "" {
		w.quoted(`,"distribution":{"family":`, d.Family)
		for _, parameter := range d.Parameters {
			if parameter.Name != "" {
				w.raw(",")
				w.plainMember(parameter.Name, parameter.Value)
			}
		}
		w.raw("}")
	}
	for _, figure := range [...]Named[*Number]{{`,"mcse":`, m.MCSE}, {`,"ess_bulk":`, m.ESSBulk}, {`,"ess_tail":`, m.ESSTail}, {`,"rhat":`, m.Rhat}} {
		if figure.Value != nil {
			w.number(figure.Name, float64(*figure.Value))
		}
	}
	w.raw("}")
}

// prior writes a prior that was used, or a posterior that can serve as one.
func (w *jsonWriter) prior(lead string, prior any) {
	switch w.raw(lead); p := prior.(type) {
	case *model.NormalInvChi2:
		w.number(`{"mu":`, p.Mu)
		w.number(`,"kappa":`, p.Kappa)
		w.number(`,"nu":`, p.Nu)
		w.number(`,"sigma2":`, p.Sigma2)
	case *Conjugate:
		w.texts(`{"names":`, p.Names)
		w.numbers(`,"mean":`, p.Mean)
		w.array(`,"covariance":`, p.Covariance.Rows, func(i int) { w.numbers("", p.Covariance.Row(i)) })
		w.number(`,"nu":`, p.Nu)
		w.number(`,"sigma2":`, p.Sigma2)
	case *model.PriorUsed:
		w.priorUsed(p)
	default:
		w.err = fmt.Errorf("a %T is no prior", prior)
	}
	w.raw("}")
}

func (w *jsonWriter) priorUsed(p *model.PriorUsed) {
	w.text = strconv.AppendBool(append(w.text, `{"relative_to_sigma":`...), p.RelativeToSigma)
	if stated := p.Coefficients; len(stated) > 0 {
		w.list(`,"coefficients":`, "{}", len(stated), func(i int) {
			w.quoted("", stated[i].Subject)
			w.number(`:{"mean":`, stated[i].Mean)
			w.number(`,"sd":`, stated[i].SD)
			w.raw("}")
		})
	}
	optional(w, `,"joint":`, p.Joint)
	if p.Sigma != nil {
		w.scalePrior(`,"sigma":`, *p.Sigma)
	}
	w.scalePriors(`,"group_sigma":`, p.GroupSigma)
	if len(p.Hierarchical) > 0 {
		w.reflected(`,"hierarchical":`, p.Hierarchical)
	}
	w.scalePriors(`,"tau":`, p.Tau)
	w.texts(`,"flat":`, p.Flat)
}

// scalePriors writes them in the order of their names, if there are any.
func (w *jsonWriter) scalePriors(lead string, priors map[string]model.ScalePrior) {
	if names := list.Keys(priors); names != nil {
		w.list(lead, "{}", len(names), func(i int) {
			w.quoted("", names[i])
			w.scalePrior(":", priors[names[i]])
		})
	}
}

func (w *jsonWriter) scalePrior(lead string, p model.ScalePrior) {
	w.raw(lead)
	w.quoted(`{"family":`, p.Family)
	for _, field := range [...]Named[*float64]{{`,"nu":`, p.Nu}, {`,"sigma2":`, p.Sigma2}, {`,"scale":`, p.Scale}, {`,"sd":`, p.SD}} {
		if field.Value != nil {
			w.number(field.Name, *field.Value)
		}
	}
	w.raw("}")
}
