package limit

import "credence/internal/fault"

// MaxNesting is how deep the arrays and objects of a request may go.
const MaxNesting = 64

// NestingError refuses a value that goes deeper than MaxNesting.
func NestingError(pointer string) error {
	return fault.New(fault.TooLarge, pointer, "arrays and objects are nested more than %d deep, which is the limit: flatten them", MaxNesting)
}

// RangeError refuses a number that overflows.
func RangeError(pointer string) error {
	return fault.New(fault.InvalidRequest, pointer, "the number is beyond the range of a 64-bit float, ±1.8e308: rescale it")
}
