package kernel

import "golang.org/x/sys/cpu"

var vectorised = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// Each routine does the work of the function that it is named after. It checks
// no bounds, so its caller must.

//go:noescape
func dotAVX2(x, y []float64) float64

//go:noescape
func weightedDotsAVX2(x, y, w []float64) (squares, products float64)

//go:noescape
func axpyAVX2(a float64, x, y []float64)

//go:noescape
func rotateAVX2(x, y []float64, c, s float64)

//go:noescape
func combineAVX2(dst []float64, m *Matrix, w []float64)

// overRootsAVX2 leaves the last len(x) mod 4 values.
//
//go:noescape
func overRootsAVX2(a float64, x []float64)

// sumSquaresAVX2 takes a multiple of eight columns.
//
//go:noescape
func sumSquaresAVX2(dst []float64, m *Matrix)

//go:noescape
func choleskyAVX2(a *Matrix) bool

//go:noescape
func multiplyPanelAVX2(dst, z *Matrix, a, offset, scale []float64)

// reflectPairsAVX2 applies two reflectors, whose tails have the dot product
// overlap, to the columns that start at from, of which there are an even number.
//
//go:noescape
func reflectPairsAVX2(first, second *reflector, overlap float64, columns *Matrix, from int)

//go:noescape
func multiplyAVX2(dst, x, y []float64)

//go:noescape
func rotateEachAVX2(x, y *Matrix)

// nearestAVX2 and axpyCancellingAVX2 take a multiple of four elements.
//
//go:noescape
func nearestAVX2(rates, room []float64, least float64) (back, ahead float64)

//go:noescape
func axpyCancellingAVX2(a float64, x, y, terms []float64, fraction float64)
