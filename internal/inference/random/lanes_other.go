//go:build !amd64

package random

var vectorised = false

func proposeNormalsAVX2(*lanes, []float64, *batch, *[layers + 1]float64) uint64 { panic("unreachable") }
