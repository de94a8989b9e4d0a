package formula

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// term is a product of variables, by rising index.
type term = []int

type operator uint8

const (
	sumOp operator = iota
	leafOp
	interactOp // a:b
	crossOp    // a*b = a + b + a:b
	nestOp     // (a + b)/c = a + b + a:b:c
	withinOp   // a %in% (b + c) = a:b:c
	powerOp    // (a + b + c)^2 = a + b + c + a:b + a:c + b:c
)

// node is a part of a formula's right side, not yet expanded. The zero value is the empty sum.
type node struct {
	op       operator
	apart    string  // "an offset" or "a group term", if it holds one: these can only be added
	variable int     // of a leaf
	order    float64 // of a power
	operands []operand

	// Upper bounds on the expansion, known before it starts.
	terms     float64
	degree    float64 // of any one term
	variables float64 // in all the terms together
}

type operand struct {
	*node
	removed bool // follows a minus sign in a sum
}

func newLeaf(variable int) *node {
	return &node{op: leafOp, variable: variable, terms: 1, degree: 1, variables: 1}
}

// add appends an operand to a sum.
func (n *node) add(next *node, removed bool) {
	n.apart = cmp.Or(n.apart, next.apart)
	if next.terms > 0 {
		n.operands = append(n.operands, operand{next, removed})
		n.terms += next.terms
		n.degree = max(n.degree, next.degree)
		n.variables += next.variables
	}
}

func newProduct(op operator, a, b *node) *node {
	n := &node{op: op, operands: []operand{{node: a}, {node: b}}, variables: a.variables + b.variables}
	switch op {
	case crossOp:
		n.terms, n.degree = a.terms+b.terms+a.terms*b.terms, a.degree+b.degree
	case nestOp:
		n.terms, n.degree = a.terms+b.terms, a.variables+b.degree
	case withinOp:
		n.terms, n.degree = a.terms, a.degree+b.variables
	default:
		n.terms, n.degree = a.terms*b.terms, a.degree+b.degree
	}
	return n
}

// newPower counts its terms as Σ C(m, k) for k up to the order, where the base has m.
func newPower(base *node, order float64) *node {
	order = min(order, base.terms)
	n := &node{op: powerOp, order: order, operands: []operand{{node: base}}, variables: base.variables}
	n.degree = min(order*base.degree, base.variables)
	for k, subsets := 1.0, 1.0; k <= order && n.terms < 1e15; k++ {
		subsets = subsets * (base.terms - k + 1) / k
		n.terms += subsets
	}
	return n
}

// expand appends the node's terms in R's order, with any repeats. No two share memory.
func (n *node) expand(terms []term) []term {
	switch n.op {
	case leafOp:
		return append(terms, term{n.variable})
	case sumOp:
		return n.expandSum(terms)
	case powerOp:
		return appendSubsets(terms, distinct(n.operands[0].expand(nil), nil), int(n.order))
	}
	a, b := n.operands[0].expand(nil), n.operands[1].expand(nil)
	switch n.op {
	case crossOp:
		terms = append(append(terms, a...), b...)
	case nestOp:
		terms, a = append(terms, a...), []term{union(a...)}
	case withinOp:
		b = []term{union(b...)}
	}
	for _, s := range a {
		for _, t := range b {
			terms = append(terms, union(s, t))
		}
	}
	return terms
}

// expandSum filters once, however many operands are removed.
func (n *node) expandSum(terms []term) []term {
	start := len(terms)
	terms = slices.Grow(terms, len(n.operands))
	removedBefore := map[string]int{} // the position up to which a term is removed
	for _, operand := range n.operands {
		if !operand.removed {
			terms = operand.expand(terms)
			continue
		}
		for _, t := range operand.expand(nil) {
			removedBefore[key(t)] = len(terms)
		}
	}
	if len(removedBefore) == 0 {
		return terms
	}
	kept := terms[:start]
	for i, t := range terms[start:] {
		if start+i >= removedBefore[key(t)] {
			kept = append(kept, t)
		}
	}
	return kept
}

// appendSubsets appends the products of up to order terms of base: by first
// member, then by size, then by the other members.
func appendSubsets(terms, base []term, order int) []term {
	type subset struct {
		product    term
		last, size int
	}
	var queue []subset
	for first, t := range base {
		queue = append(queue[:0], subset{t, first, 1})
		for i := 0; i < len(queue); i++ {
			s := queue[i]
			terms = append(terms, s.product)
			for next := s.last + 1; s.size < order && next < len(base); next++ {
				queue = append(queue, subset{union(s.product, base[next]), next, s.size + 1})
			}
		}
	}
	return terms
}

// union returns the product of terms, as a new one.
func union(terms ...term) term {
	product := slices.Concat(terms...)
	slices.Sort(product)
	return slices.Compact(product)
}

// distinct drops repeated terms, and the unwanted one, in place.
func distinct(terms []term, unwanted term) []term {
	seen := make(map[string]bool, len(terms)+1)
	seen[key(unwanted)] = true
	kept := terms[:0]
	for _, t := range terms {
		if k := key(t); !seen[k] {
			seen[k] = true
			kept = append(kept, t)
		}
	}
	return kept
}

// key spells the variables of one term, given in consecutive parts, for use in a map.
func key(parts ...term) string {
	spelling := make([]byte, 0, 32)
	for _, part := range parts {
		for _, v := range part {
			spelling = binary.AppendUvarint(spelling, uint64(v))
		}
	}
	return string(spelling)
}
