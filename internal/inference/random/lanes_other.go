//go:build !amd64

package random

var vectorised = false

func proposeNormalsAVX2([]float64, *lanes, *[layers + 1]float64, *[laneCount]uint64) int {
	panic("unreachable")
}
