// Package list makes slices in the two ways that the standard library lacks, or has only through iterators, which allocate.
package list

import (
	"cmp"
	"slices"
)

// Map applies f to every item. It gives nil for none.
func Map[T, U any](items []T, f func(T) U) []U {
	results := slices.Grow([]U(nil), len(items))
	for _, item := range items {
		results = append(results, f(item))
	}
	return results
}

// Keys returns a map's keys in order, or nil for none.
func Keys[K cmp.Ordered, V any](m map[K]V) []K {
	keys := slices.Grow([]K(nil), len(m))
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}
