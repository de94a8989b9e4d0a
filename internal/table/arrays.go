package table

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// cellReader returns an array's ith value, as the same value in JSON would be read.
type cellReader func(i int) cell

// cellsOf returns nil for an array whose values are not single numbers or labels.
func cellsOf(a arrow.Array, words *vocabulary) cellReader {
	read := valuesOf(a, words)
	if read == nil || a.NullN() == 0 {
		return read
	}
	return func(i int) cell {
		if a.IsNull(i) {
			return missingCell
		}
		return read(i)
	}
}

type valued[T any] interface{ Value(i int) T }

func valuesOf(a arrow.Array, words *vocabulary) cellReader {
	switch a := a.(type) {
	case *array.Null:
		return func(int) cell { return missingCell }
	case valued[float64]:
		return func(i int) cell { return floatCell(a.Value(i)) }
	case valued[float32]:
		return func(i int) cell { return floatCell(float64(a.Value(i))) }
	case *array.Float16:
		return func(i int) cell { return floatCell(float64(a.Value(i).Float32())) }
	case valued[int8]:
		return integers(a, words)
	case valued[int16]:
		return integers(a, words)
	case valued[int32]:
		return integers(a, words)
	case valued[int64]:
		return integers(a, words)
	case valued[uint8]:
		return integers(a, words)
	case valued[uint16]:
		return integers(a, words)
	case valued[uint32]:
		return integers(a, words)
	case valued[uint64]:
		return integers(a, words)
	case *array.Decimal32:
		return decimals(a, a.DataType(), words)
	case *array.Decimal64:
		return decimals(a, a.DataType(), words)
	case *array.Decimal128:
		return decimals(a, a.DataType(), words)
	case *array.Decimal256:
		return decimals(a, a.DataType(), words)
	case *array.Duration:
		unit := a.DataType().(*arrow.DurationType).Unit.Multiplier()
		return func(i int) cell { return floatCell(float64(a.Value(i)) / float64(time.Second/unit)) }
	case valued[bool]:
		return func(i int) cell { return booleanCell(a.Value(i)) }
	case valued[string]:
		return func(i int) cell { return words.textCell(validText([]byte(a.Value(i)))) }
	case valued[[]byte]:
		return func(i int) cell { return words.textCell(validText(a.Value(i))) }
	case *array.Date32:
		return func(i int) cell { return timeCell(a.Value(i).ToTime(), words) }
	case *array.Date64:
		return func(i int) cell { return timeCell(a.Value(i).ToTime(), words) }
	case *array.Timestamp:
		unit := a.DataType().(*arrow.TimestampType).Unit
		return func(i int) cell { return timeCell(a.Value(i).ToTime(unit), words) }
	case *array.Time32, *array.Time64:
		return func(i int) cell { return words.textCell([]byte(a.ValueStr(i))) }
	case *array.Dictionary:
		if read := cellsOf(a.Dictionary(), words); read != nil {
			return func(i int) cell { return read(a.GetValueIndex(i)) }
		}
	case array.ExtensionArray:
		return valuesOf(a.Storage(), words)
	}
	return nil
}

func floatCell(value float64) cell {
	if math.IsNaN(value) {
		return missingCell
	}
	return cell{number, value, noWord}
}

func integers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](a valued[T], words *vocabulary) cellReader {
	return func(i int) cell {
		n := a.Value(i)
		switch value := float64(n); {
		case value >= 1<<53:
			return words.numberCell(value, strconv.AppendUint(nil, uint64(n), 10))
		case value <= -1<<53:
			return words.numberCell(value, strconv.AppendInt(nil, int64(n), 10))
		default:
			return cell{number, value, noWord}
		}
	}
}

func decimals[T interface{ ToString(scale int32) string }](a valued[T], t arrow.DataType, words *vocabulary) cellReader {
	const mostScale = 76 // that of a decimal of 256 bits
	scale := t.(arrow.DecimalType).GetScale()
	if scale < -mostScale || scale > mostScale {
		return nil
	}
	return func(i int) cell {
		digits := a.Value(i).ToString(0)
		if scale != 0 {
			digits += "e" + strconv.Itoa(int(-scale))
		}
		value, _ := strconv.ParseFloat(digits, 64) // It is a number, and in range.
		return words.numberCell(value, []byte(digits))
	}
}

// validText spells bytes that are not text, such as a UUID's, in hexadecimal, which keeps them apart.
func validText(s []byte) []byte {
	if utf8.Valid(s) {
		return s
	}
	return hex.AppendEncode(nil, s)
}

// timeCell is a label such as a CSV file would have, in UTC.
func timeCell(t time.Time, words *vocabulary) cell {
	var buffer [40]byte
	return words.textCell(bytes.TrimSuffix(t.UTC().AppendFormat(buffer[:0], "2006-01-02 15:04:05.999999999"), []byte(" 00:00:00")))
}
