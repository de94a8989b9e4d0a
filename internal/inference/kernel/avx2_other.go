//go:build !amd64

package kernel

var vectorised = false

func dotAVX2(_, _ []float64) float64                                { panic("unreachable") }
func weightedDotsAVX2(_, _, _ []float64) (_, _ float64)             { panic("unreachable") }
func axpyAVX2(_ float64, _, _ []float64)                            { panic("unreachable") }
func rotateAVX2(_, _ []float64, _, _ float64)                       { panic("unreachable") }
func combineAVX2(_ []float64, _ *Matrix, _ []float64)               { panic("unreachable") }
func overRootsAVX2(_ float64, _ []float64)                          { panic("unreachable") }
func sumSquaresAVX2(_ []float64, _ *Matrix)                         { panic("unreachable") }
func choleskyAVX2(_ *Matrix) bool                                   { panic("unreachable") }
func multiplyPanelAVX2(_, _ *Matrix, _, _, _ []float64)             { panic("unreachable") }
func reflectPairsAVX2(_, _ *reflector, _ float64, _ *Matrix, _ int) { panic("unreachable") }
func multiplyAVX2(_, _, _ []float64)                                { panic("unreachable") }
func rotateEachAVX2(_, _ *Matrix)                                   { panic("unreachable") }
func nearestAVX2(_, _ []float64, _ float64) (_, _ float64)          { panic("unreachable") }
func axpyCancellingAVX2(_ float64, _, _, _ []float64, _ float64)    { panic("unreachable") }
