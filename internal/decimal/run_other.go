//go:build !amd64

package decimal

var vectorised = false

func shortRunAVX2(_ []float64, _ []byte, _, _ byte, _ *[16][16]shape) (_, _ int) {
	panic("unreachable")
}
