package decimal

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// checkRun holds the vectorised path to the portable one, and both to strconv. It returns how many numbers they read.
func checkRun(t *testing.T, text string, mark, delimiter byte) int {
	defer func(was bool) { vectorised = was }(vectorised)
	var places [2][3]int
	fields := strings.Split(text, string([]byte{delimiter}))
	for path := range places {
		dst := make([]float64, 6)
		count, next, end := Run(dst, []byte(text), 0, mark, delimiter)
		places[path], vectorised = [3]int{count, next, end}, false
		for i, got := range dst[:count] {
			want, err := strconv.ParseFloat(strings.Replace(strings.TrimPrefix(fields[i], " "), string(mark), ".", 1), 64)
			if err != nil || math.Float64bits(got) != math.Float64bits(want) {
				require.Failf(t, "misread", "field %d of %q is %v, not %v (%v)", i, text, got, want, err)
			}
		}
	}
	require.Equal(t, places[1], places[0], "%q", text)
	return places[0][0]
}

func TestRunsAreReadAsByStrconv(t *testing.T) {
	rng, read := rand.New(rand.NewPCG(1, 2)), 0
	const runs = 30_000
	for range runs {
		var text []byte
		for range 8 {
			text = append(text, []string{"", "", " "}[rng.IntN(3)]...)
			text = append(strconv.AppendFloat(text, rng.NormFloat64()*math.Pow10(rng.IntN(16)-2), 'f', rng.IntN(12), 64), ';')
		}
		const strays = "-.,; e+\x00\xff/:"
		text[rng.IntN(len(text))] = strays[rng.IntN(len(strays))]
		read += checkRun(t, string(text), '.', ';') + checkRun(t, strings.ReplaceAll(string(text), ".", ","), ',', ';')
	}
	assert.Greater(t, read, 2*runs)
}

func FuzzRun(f *testing.F) {
	f.Add("1,-0, 2.5,3.,123456789012345,-.5,7,8,9,10,11,12,13")
	f.Fuzz(func(t *testing.T, text string) {
		checkRun(t, text, '.', ',')
		checkRun(t, text, ',', '\t')
	})
}
