package table

import (
	"bytes"
	"strconv"

	"credence/internal/decimal"
)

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
	if value, end := decimal.Plain(field, 0, mark); end == len(field) {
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

// longInteger returns the digits of a whole literal if value, its rounding, has lost any of them.
func longInteger(value float64, literal []byte) []byte {
	digits, fraction, _ := bytes.Cut(literal, []byte("."))
	if bytes.ContainsAny(digits, "eE") || len(bytes.TrimRight(fraction, "0")) > 0 {
		return nil
	}
	var buffer [32]byte
	if bytes.Equal(digits, strconv.AppendFloat(buffer[:0], value, 'f', -1, 64)) {
		return nil
	}
	return digits
}
