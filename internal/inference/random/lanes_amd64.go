package random

import "golang.org/x/sys/cpu"

var vectorised = cpu.X86.HasAVX2

// proposeNormalsAVX2 fills dst, a whole number of groups and at least one, with
// the lanes' signed proposals. It stops at the first group in which a proposal
// is not inside, leaves that group's words in words, and returns the number of
// values before it.
//
//go:noescape
func proposeNormalsAVX2(dst []float64, l *lanes, edge *[layers + 1]float64, words *[laneCount]uint64) int
