package diagnostics

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAutocovarianceMatchesItsDefinitionAtEveryLag(t *testing.T) {
	var a autocovariance
	for _, length := range []int{2 * directLags, directLags + 50, 2*directLags + 1} { // The transform's size is kept, then grows.
		series := autoregressive(2*length, 0.9)
		a.load(series, length)
		for lag := range length {
			want := 0.0
			for i := range length - lag {
				want += series[i]*series[i+lag] + series[length+i]*series[length+i+lag]
			}
			require.InDelta(t, want/float64(len(series)), a.at(lag), 1e-13, "length %d, lag %d", length, lag)
		}
	}
}
