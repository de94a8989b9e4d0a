package decimal

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
)

func TestJSONRoundsAsStrconv(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		// A quarter of these lie halfway between two floats, and the rest beside such a point.
		whole, last := 1<<52+source.Uint64N(1<<52), source.IntN(4)
		for _, s := range []string{
			fmt.Sprintf("%d.%d", whole, 499+last),
			strconv.FormatFloat(source.NormFloat64()*math.Pow10(source.IntN(12)-3), 'f', -1, 64),
		} {
			want, _ := strconv.ParseFloat(s, 64)
			if got, _ := JSON([]byte(s), 0); got != want {
				require.Equal(t, want, got, s)
			}
		}
	}
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		"0", "-0", "-0.0", "0.1", "1e5", "1E+5", "1e-5", "9007199254740992", "9007199254740993", "0.9007199254740993",
		"18446744073709551617", "0.000000000000000001", "0.0000000000000000001", "1e999", "4.9e-324",
	} {
		f.Add(seed, uint64(123456789), uint8(4))
	}
	f.Fuzz(func(t *testing.T, literal string, digits uint64, point uint8) {
		decimal := strconv.FormatUint(digits>>(point/24), 10) // Most strings are not numbers, so build one too.
		if at := len(decimal) - int(point%24); at > 0 && at < len(decimal) {
			decimal = decimal[:at] + "." + decimal[at:]
		}
		for _, s := range []string{strings.TrimSpace(literal), decimal} {
			if value := jsontext.Value(s); !value.IsValid() || value.Kind() != '0' {
				continue
			}
			want, _ := strconv.ParseFloat(s, 64)
			for _, after := range []string{"", ",1"} {
				got, length := JSON([]byte(s+after), 0)
				require.Equal(t, math.Float64bits(want), math.Float64bits(got), s)
				require.Len(t, s, length)
			}
		}
	})
}

func BenchmarkPlain(b *testing.B) {
	for name, decimals := range map[string]int{"six": 6, "all": -1} {
		var text []byte
		for range 1 << 14 {
			text = append(strconv.AppendFloat(text, rand.NormFloat64(), 'f', decimals, 64), ',')
		}
		b.Run(name, func(b *testing.B) {
			for at := 0; b.Loop(); {
				if _, at = JSON(text, at); at+1 == len(text) {
					at = -1
				}
				at++
			}
		})
	}
}
