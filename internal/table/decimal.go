package table

import (
	"bytes"
	"math"
	"strconv"
)

// plainDecimal reads a number of the commonest form, such as -12.5, from s[at] on, and returns where
// it ends. If there is none, or it has too many digits to be read quickly and exactly, that is at.
func plainDecimal(s []byte, at int, mark byte) (value float64, end int) {
	if at >= len(s) {
		return 0, at
	}
	var negative int // as in parseNumber
	if s[at] == '-' {
		negative = 1
	}
	mantissa, end := appendDigits(0, s, at+negative)
	digits, decimals := end-at-negative, 0
	if end < len(s) && s[end] == mark && mark != 0 {
		start := end + 1
		mantissa, end = appendDigits(mantissa, s, start)
		decimals = end - start
	}
	const exactDigits = 15 // A longer integer may need its spelling kept.
	if digits == 0 || digits > exactDigits || digits+decimals > mostDigits {
		return 0, at
	}
	return math.Float64frombits(math.Float64bits(quotient(mantissa, powersOfTen[decimals])) | uint64(negative)<<63), end
}

// readNumber reads a field that is a finite decimal number, and returns its decimal mark too: a point, a comma or 0.
func readNumber(field []byte) (value float64, mark byte, ok bool) {
	for _, c := range field {
		switch {
		case c == '.' || c == ',':
			mark = c
		case c-'0' > 9 && c != '-' && c != '+' && c|0x20 != 'e':
			return 0, 0, false
		}
	}
	if value, end := plainDecimal(field, 0, mark); end == len(field) {
		return value, mark, end > 0
	}
	if mark == ',' {
		field = bytes.Replace(field, []byte(","), []byte("."), 1)
	}
	value, err := strconv.ParseFloat(string(field), 64)
	return value, mark, err == nil
}

func isNumber(field []byte) bool {
	_, _, ok := readNumber(field)
	return ok
}

// mayGroupThousands reports whether a number's mark could as well be a thousands separator, as in 1,234.
func mayGroupThousands(number []byte, mark byte) bool {
	before, after, _ := bytes.Cut(bytes.TrimLeft(number, "+-"), []byte{mark})
	return len(before) >= 1 && len(before) <= 3 && before[0] != '0' && len(after) == 3 && !bytes.ContainsAny(after, "eE")
}
