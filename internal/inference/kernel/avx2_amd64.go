package kernel

import "golang.org/x/sys/cpu"

var vectorised = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// Each routine does the work of the function that it is named after. It checks
// no bounds, so its caller must.

//go:noescape
func dotAVX2(x, y []float64) float64

//go:noescape
func axpyAVX2(a float64, x, y []float64)

//go:noescape
func rotateAVX2(x, y []float64, c, s float64)

//go:noescape
func combineAVX2(dst []float64, m *Matrix, w []float64)

//go:noescape
func choleskyAVX2(a *Matrix) bool

//go:noescape
func multiplyPanelAVX2(dst, z *Matrix, a, offset, scale []float64)

// reflectAVX2 takes exactly reflectWidth columns.
//
//go:noescape
func reflectAVX2(h *reflector, top, columns []float64, stride int)
