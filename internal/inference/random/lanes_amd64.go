package random

import "golang.org/x/sys/cpu"

var vectorised = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// proposeNormalsAVX2 does the work of proposeNormals, given normal.edge.
//
//go:noescape
func proposeNormalsAVX2(l *lanes, dst []float64, words *batch, edge *[layers + 1]float64) (outside uint64)
