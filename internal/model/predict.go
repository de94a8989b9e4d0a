package model

import (
	"math"
	"slices"

	"credence/internal/expression"
	"credence/internal/fault"
	"credence/internal/inference"
	"credence/internal/limit"
	"credence/internal/table"
)

// Prediction is a new row's mean response, and the noise that it would be observed with.
type Prediction struct {
	Expected inference.Quantity
	Noise    *inference.Shock // nil where the row does not say enough to know it
}

// Observed returns the response with its noise, which must be known.
func (p Prediction) Observed() inference.Quantity {
	return inference.Quantity{Linear: p.Expected.Linear, Shocks: append(slices.Clip(p.Expected.Shocks), *p.Noise)}
}

// Predict codes new rows. With fromPrior, the coefficients of a level that the
// data lack are drawn from their set's prior or the default; without, such a level is refused.
func (m *Model) Predict(t *table.Table, fromPrior bool, limits *limit.Limits) ([]Prediction, error) {
	if err := limit.Check(float64(t.Len()), limits.Predictions, "max-predictions", "rows to predict", "/predict"); err != nil {
		return nil, err
	}
	terms, shocks := m.predictionSize(fromPrior)
	held := float64(t.Len()) * float64(len(m.data.levels)+termValues*terms+2*shockValues*shocks) // Observed copies the shocks.
	if err := limits.Hold(held, "values in its rows to predict", "/predict"); err != nil {
		return nil, err
	}
	rows := &newRows{frame: newFrame(t, errMissingInNewRow), model: m}
	rows.read(fromPrior)
	if rows.err != nil {
		return nil, rows.err
	}
	design, err := newDesign(m.data, rows.levels, limits)
	if err != nil {
		return nil, err
	}
	fitted := match(design.names, m.Core.Names[:m.ordinary]) // each column's coefficient; −1 for one of a new level

	predictions, space := make([]Prediction, t.Len()), make([]expression.Term, t.Len()*terms)
	for row := range predictions {
		q := &predictions[row].Expected
		q.Terms = space[row*terms:][:0:terms]
		for _, offset := range rows.offsets {
			q.Constant += offset[row]
		}
	}
	reached := rows.index()
	for j := range design.columns {
		var unseen *unseenCoefficient // made when a row first needs it
		for _, row := range reached(&design.columns[j]) {
			q := &predictions[row].Expected
			switch value := rows.entry(&design.columns[j], design.names[j], int(row)); {
			case value == 0:
			case fitted[j] >= 0:
				q.Terms = append(q.Terms, expression.Term{Index: fitted[j], Weight: value})
			default:
				if unseen == nil {
					if unseen, err = m.unseenCoefficient(design.names[j], t.Len()+j); err != nil {
						return nil, err
					}
				}
				unseen.addTo(q, value)
			}
		}
	}
	for row := 0; row < len(predictions) && fromPrior && m.Core.Sets != nil; row++ { // A set's mean may have come early.
		slices.SortFunc(predictions[row].Expected.Terms, func(a, b expression.Term) int { return a.Index - b.Index })
	}
	// Each row's noise is the source of its number. Then come the design's columns, and then the fresh effects.
	if rows.addEffects(predictions, t.Len()+len(design.columns)); rows.err != nil {
		return nil, rows.err
	}
	return predictions, m.addNoise(predictions, t, fromPrior)
}

// The room that a term and a shock take, in values.
const termValues, shockValues = 2, 3

// predictionSize bounds the terms and shocks of a new row's mean. Of one formula term's columns, at most one applies to a row.
func (m *Model) predictionSize(fromPrior bool) (terms, shocks int) {
	f := m.data.formula
	if f == nil {
		return m.data.width, 0
	}
	terms = len(f.Terms) + 1 + len(f.Groupings)
	for _, variables := range f.Terms {
		if fromPrior && slices.ContainsFunc(variables, func(v int) bool { return m.data.levels[v] != nil }) {
			shocks++
		}
	}
	for _, columns := range m.Core.FreshEffects() {
		for _, fresh := range columns {
			shocks += len(fresh)
		}
	}
	return terms, shocks
}

// unitNoise is one group's σ·z.
type unitNoise inference.Shock

func (u unitNoise) times(weight float64, source int) inference.Shock {
	return inference.Shock{Source: source, Weight: u.Weight * weight, Scale: u.Scale}
}

func (m *Model) noiseShocks() []unitNoise {
	shocks, scale := make([]unitNoise, len(m.Core.Groups)), 0
	for g, group := range m.Core.Groups {
		if group.Prior == nil {
			shocks[g] = unitNoise{Weight: group.SD, Scale: inference.Absolute}
		} else {
			shocks[g] = unitNoise{Weight: 1, Scale: scale}
			scale++
		}
	}
	return shocks
}

// addNoise gives each new row the noise of its group and weight, where it says enough to know them.
func (m *Model) addNoise(predictions []Prediction, t *table.Table, fromPrior bool) error {
	noise := &m.spec.Noise
	if noise.matrix() != nil {
		return nil
	}
	optional := func(name string) (*frame, []float64) {
		f := newFrame(t, nil)
		values := f.numbers(name)
		f.positive(name, values)
		return f, values
	}
	weightFrame, weights := optional(noise.Weights)
	sdFrame, sds := optional(noise.sdColumn())
	groupFrame := newFrame(t, nil)
	groups := groupFrame.factor(noise.Groups)
	for _, f := range []*frame{weightFrame, sdFrame, groupFrame} {
		if f.err != nil {
			return f.err
		}
	}

	places, shocks := match(groups.Levels, m.data.groups), m.noiseShocks()
	for row := range predictions {
		group, multiple := 0, 1.0
		if noise.Groups != "" {
			if groupFrame.skipped[row] {
				continue
			}
			level := groups.Levels[groups.Codes[row]]
			if group = places[groups.Codes[row]]; group < 0 {
				if fromPrior {
					continue
				}
				return fault.New(fault.InvalidData, t.Pointer(noise.Groups, row),
					"there is no noise group %s: %s", fault.Quote(level), fault.Suggest(level, m.data.groups))
			}
		}
		if noise.sdColumn() != "" {
			if multiple = sds[row]; sdFrame.skipped[row] {
				continue
			}
		}
		if noise.Weights != "" && !weightFrame.skipped[row] {
			multiple /= math.Sqrt(weights[row])
		}
		predictions[row].Noise = new(shocks[group].times(multiple, row))
	}
	return nil
}
