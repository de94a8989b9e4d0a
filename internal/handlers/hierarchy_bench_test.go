package handlers

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// ratings simulates a request on rows sorted by a, with b crossed at random.
func ratings(b *testing.B, rows, levelsOfA, levelsOfB int, fields map[string]any) []byte {
	b.Helper()
	rng := rand.New(rand.NewPCG(1, 2))
	effects := make([]float64, 2*levelsOfA+levelsOfB)
	for i := range effects {
		effects[i] = 0.35 * rng.NormFloat64()
	}
	var x, y []float64
	var first, second []string
	for row := range rows {
		i, j := row*levelsOfA/rows, rng.IntN(levelsOfB)
		x, first, second = append(x, float64(rng.IntN(4))), append(first, fmt.Sprint("a", i)), append(second, fmt.Sprint("b", j))
		y = append(y, float64(int(1e3*(3+(effects[2*i+1]-0.5)*x[row]+effects[2*i]+effects[2*levelsOfA+j]+rng.NormFloat64())))/1e3)
	}
	fields["data"] = map[string]any{"columns": map[string]any{"x": x, "y": y, "a": first, "b": second}}
	body, err := json.Marshal(fields)
	require.NoError(b, err)
	return body
}

// discard is a reply that nobody reads.
type discard struct{ *httptest.ResponseRecorder }

func (discard) Write(p []byte) (int, error) { return len(p), nil }

// BenchmarkHierarchy measures streams of draws, from the request's bytes.
func BenchmarkHierarchy(b *testing.B) {
	few := []string{"Intercept", "x", "sigma", "tau[a]"}
	for _, bc := range []struct {
		name, formula                     string
		rows, levelsOfA, levelsOfB, draws int
		fields                            map[string]any
	}{
		{"one-way", "y ~ x + (1 | a)", 919, 85, 1, 40_000, map[string]any{}},
		{"correlated", "y ~ x + (1 + x | a)", 20_000, 1000, 1, 4000, map[string]any{"select": few}},
		{"constrained", "y ~ x + (1 + x | a)", 4000, 200, 1, 4000, map[string]any{"select": few, "constraints": []string{"x + x:a[*] <= 0"}}},
		{"crossed", "y ~ x + (1 | a) + (1 | b)", 73_000, 3000, 1100, 600, map[string]any{"select": few}},
		{"crossed-tenfold", "y ~ x + (1 | a) + (1 | b)", 730_000, 30_000, 11_000, 600, map[string]any{"select": few}},
	} {
		b.Run(bc.name, func(b *testing.B) {
			bc.fields["formula"], bc.fields["sampling"] = bc.formula, map[string]any{"draws": bc.draws, "seed": 1}
			s, body := newService(b, io.Discard), ratings(b, bc.rows, bc.levelsOfA, bc.levelsOfB, bc.fields)
			b.ReportAllocs()
			for b.Loop() {
				reply := discard{httptest.NewRecorder()}
				s.ServeHTTP(reply, httptest.NewRequestWithContext(b.Context(), http.MethodPost, "/v1/regression/draws?format=arrow", bytes.NewReader(body)))
				require.Equal(b, http.StatusOK, reply.Code)
			}
		})
	}
}
