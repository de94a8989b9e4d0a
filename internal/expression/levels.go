package expression

import (
	"slices"
	"sort"
	"strings"

	"credence/internal/fault"
	"credence/internal/list"
)

// wildcard is a name with [*] in it. While a text is read, it is a term whose index follows those of the scope.
type wildcard struct {
	pattern string
	levels  map[string]int // the index of its name at each level, which is in brackets
}

// reference is the index of a name that stands for 0.
const reference = -1

// wildcards is the state of a parser that allows them.
type wildcards struct {
	references *Scope
	list       []wildcard
	places     map[string]int
}

// HasWildcard reports whether a text may hold a name with [*].
func HasWildcard(text string) bool { return strings.Contains(text, anyLevel) }

// EachLevel is like Comparisons, but a link with [*] in its names is repeated for
// each level, the same level throughout. The references are the names that reference
// levels would have, and stand for 0. check may refuse the result's size before it is made.
func (s *Scope) EachLevel(text string, references *Scope, check func(links, terms float64) error) ([]Comparison, error) {
	p := s.wildcardParser(text, references)
	templates, err := p.comparisons()
	if err != nil {
		return nil, err
	}
	return p.expand(templates, false, check)
}

// AtEachLevel is EachLevel for an expression with no comparison. A copy's Relation means nothing, and one that is constant stays.
func (s *Scope) AtEachLevel(text string, references *Scope, check func(links, terms float64) error) ([]Comparison, error) {
	p := s.wildcardParser(text, references)
	l, err := p.linear()
	if err != nil {
		return nil, err
	}
	return p.expand([]Comparison{{Linear: l, Text: text}}, true, check)
}

func (s *Scope) wildcardParser(text string, references *Scope) *parser {
	p := &parser{scope: s, text: text}
	if HasWildcard(text) {
		p.wildcards = &wildcards{references: references, places: map[string]int{}}
	}
	return p
}

func (p *parser) expand(templates []Comparison, keepConstant bool, check func(links, terms float64) error) (_ []Comparison, err error) {
	levels, links, terms := make([][]string, len(templates)), 0.0, 0.0
	for i, c := range templates {
		if levels[i], err = p.levelsOf(c); err != nil {
			return nil, err
		}
		count := float64(max(len(levels[i]), 1))
		links, terms = links+count, terms+count*float64(len(c.Terms))
		if err := check(links, terms); err != nil {
			return nil, err
		}
	}
	var expanded []Comparison
	for i, c := range templates {
		if levels[i] == nil {
			expanded = append(expanded, c)
		}
		for _, level := range levels[i] {
			// At a reference level there may be nothing left to constrain.
			if link := p.atLevel(c, level); keepConstant || link.Terms != nil || p.wildcardsOf(c)[0].levels[level] != reference {
				expanded = append(expanded, link)
			}
		}
	}
	return expanded, p.err
}

// wildcardsOf returns those among a comparison's terms.
func (p *parser) wildcardsOf(c Comparison) (found []wildcard) {
	for _, t := range c.Terms {
		if place := t.Index - len(p.scope.names); place >= 0 {
			found = append(found, p.wildcards.list[place])
		}
	}
	return found
}

// levelsOf returns the levels that a comparison's wildcards must share, in model order.
func (p *parser) levelsOf(c Comparison) ([]string, error) {
	found := p.wildcardsOf(c)
	if found == nil {
		return nil, nil
	}
	first := found[0]
	for _, other := range found[1:] {
		for _, pair := range [][2]wildcard{{first, other}, {other, first}} {
			for _, level := range list.Keys(pair[0].levels) {
				if _, shared := pair[1].levels[level]; !shared {
					return nil, fault.New(fault.InvalidExpression, "",
						"[*] is the same level throughout a comparison, but %s has the level %s and %s does not: use one factor, or name the levels",
						fault.Quote(pair[0].pattern), fault.Quote(level[1:len(level)-1]), fault.Quote(pair[1].pattern))
				}
			}
		}
	}
	return slices.SortedStableFunc(slices.Values(list.Keys(first.levels)), func(a, b string) int {
		return first.levels[a] - first.levels[b]
	}), nil
}

func (p *parser) atLevel(c Comparison, level string) Comparison {
	terms := make([]Term, 0, len(c.Terms))
	for _, t := range c.Terms {
		if place := t.Index - len(p.scope.names); place >= 0 {
			t.Index = p.wildcards.list[place].levels[level]
		}
		if t.Index != reference {
			terms = append(terms, t)
		}
	}
	return Comparison{p.collect(terms, c.Constant, 0), c.Relation, strings.ReplaceAll(c.Text, anyLevel, level)}
}

// bareWildcard reads a wildcard without backticks, if one is next.
func (p *parser) bareWildcard(rest string) bool {
	if p.wildcards == nil {
		return false
	}
	window := rest[:min(len(rest), p.scope.reach()+mostBareBytes)]
	stem := strings.Index(window, anyLevel)
	if stem < 0 {
		return false
	}
	length := stem + len(leadingWord(window[stem:]))
	return p.wildcard(rest[:length], length)
}

// wildcard passes length bytes as a term, if any name fits the pattern that they spell.
func (p *parser) wildcard(pattern string, length int) bool {
	w := p.wildcards
	if w == nil || !HasWildcard(pattern) {
		return false
	}
	place, known := w.places[pattern]
	if !known {
		levels := map[string]int{}
		p.scope.eachFit(pattern, func(level string, index int) { levels[level] = index })
		if len(levels) == 0 {
			return false
		}
		w.references.eachFit(pattern, func(level string, _ int) {
			if _, named := levels[level]; !named {
				levels[level] = reference
			}
		})
		place = len(w.list)
		w.places[pattern], w.list = place, append(w.list, wildcard{pattern, levels})
	}
	p.offset += length
	p.terms = append(p.terms, Term{len(p.scope.names) + place, 1})
	return true
}

// eachFit finds the names that a pattern gives with one level in place of every [*].
func (s *Scope) eachFit(pattern string, found func(level string, index int)) {
	s.once.Do(s.sort)
	literals := strings.Split(pattern, anyLevel)
	prefix := literals[0] + "["
	for _, index := range s.byName[sort.Search(len(s.byName), func(i int) bool { return s.names[s.byName[i]] >= prefix }):] {
		name := s.names[index]
		if !strings.HasPrefix(name, prefix) {
			return
		}
		rest := name[len(literals[0]):]
		if level := rest[:levelLength(rest)]; level != "" && strings.Join(literals, level) == name {
			found(level, index)
		}
	}
}
