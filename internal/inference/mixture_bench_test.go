package inference

import (
	"strconv"
	"testing"
)

func BenchmarkQuadratureSetUp(b *testing.B) {
	for _, k := range []int{20, 200, 1000} {
		b.Run(strconv.Itoa(k), func(b *testing.B) {
			m := regression(k+k/2, k, 1)
			for b.Loop() {
				fit(b, m, Options{})
			}
		})
	}
}
