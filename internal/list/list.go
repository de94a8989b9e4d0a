// Package list has the one function on slices that the standard library lacks.
package list

import "slices"

// Map applies f to every item. It gives nil for none.
func Map[T, U any](items []T, f func(T) U) []U {
	results := slices.Grow([]U(nil), len(items))
	for _, item := range items {
		results = append(results, f(item))
	}
	return results
}
