// Package expression reads the linear expressions and comparisons in which
// priors, constraints, derived values and hypotheses are written.
//
// Its faults have no pointer: the caller knows where the text stood.
package expression

// Term is a multiple of the coefficient that has an index in the scope.
type Term struct {
	Index  int
	Weight float64
}

// Linear is Σ Weight·β[Index] + Constant. Its terms have rising indices and no zero weights.
type Linear struct {
	Terms    []Term
	Constant float64
}

// At returns the function's value.
func (l Linear) At(beta []float64) float64 {
	sum := l.Constant
	for _, term := range l.Terms {
		sum += term.Weight * beta[term.Index]
	}
	return sum
}

// Difference returns a − b.
func Difference(a, b Linear) Linear { return new(parser).difference(a, b, 0) }

// Relation says how a comparison's linear form stands to zero.
type Relation int

// The relations.
const (
	AtLeast Relation = iota // ≥ 0
	Above                   // > 0
	Equal                   // = 0
)

// Comparison is the greater side less the lesser one, or for an equality the
// left less the right. It has no terms if the coefficients cancel or are absent.
type Comparison struct {
	Linear
	Relation Relation
	Text     string // this link of its chain, as it was written
}

// Linear reads an expression that holds no comparison.
func (s *Scope) Linear(text string) (Linear, error) {
	p := parser{scope: s, text: text}
	return p.linear()
}

func (p *parser) linear() (Linear, error) {
	l := p.side()
	if _, found := p.comparator(); found {
		p.fail(p.symbolStart, "a comparison is not allowed here: give only a sum, such as 'a - 2 * b'")
	}
	if err := p.finish(); err != nil {
		return Linear{}, err
	}
	return l, nil
}

// Comparisons reads chains such as "0 <= a < b", joined by &, and returns their links.
func (s *Scope) Comparisons(text string) ([]Comparison, error) {
	p := parser{scope: s, text: text}
	return p.comparisons()
}

func (p *parser) comparisons() ([]Comparison, error) {
	links := p.chain(nil)
	for p.accept("&&", "&") {
		links = p.chain(links)
	}
	if err := p.finish(); err != nil {
		return nil, err
	}
	return links, nil
}
