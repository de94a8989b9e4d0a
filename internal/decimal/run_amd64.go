package decimal

import "golang.org/x/sys/cpu"

var vectorised = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// shortRunAVX2 does the work of Run for as long as each number and its delimiter lie within 16 bytes that s has.
//
//go:noescape
func shortRunAVX2(dst []float64, s []byte, mark, delimiter byte, shapes *[16][16]shape) (count, length int)
