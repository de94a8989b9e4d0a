//go:build unix

package kernel

import (
	"os"
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// fenced copies m so that the page after its last entry cannot be touched.
func fenced(t *testing.T, m Matrix) Matrix {
	t.Helper()
	m = m.Clone()
	page, size := os.Getpagesize(), 8*len(m.Data)
	fence := (size/page + 1) * page
	memory, err := unix.Mmap(-1, 0, fence+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, unix.Munmap(memory)) })
	require.NoError(t, unix.Mprotect(memory[fence:], unix.PROT_NONE))
	data := unsafe.Slice((*float64)(unsafe.Pointer(&memory[fence-size])), len(m.Data))
	copy(data, m.Data)
	m.Data = data
	return m
}

func TestNothingIsTouchedPastTheEnd(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	rng := newRand()
	random := func(rows, cols int) Matrix { return fenced(t, randomMatrix(rng, rows, cols)) }
	for _, n := range awkward[1:] {
		for _, k := range []int{1, 5, blockRows + 1} {
			x, y, m := random(1, n).Data, random(1, n).Data, random(k, n)
			assert.NotPanics(t, func() {
				Dot(x, y)
				Axpy(2, x, y)
				Rotate(x, y, 0.6, 0.8)
				Multiply(x, x, y)
				Nearest(x, y)
				AxpyCancelling(2, x, y, m.Row(k-1), 1e-10)
				RotateEach(random(k, n), m)
				Combine(x, m, random(1, k).Data)
				NewAffine(random(3, k), nil).Apply(random(3, n), m, x)
				Absorb(random(k, k), m)
				Cholesky(fenced(t, gram(wellConditionedUpper(rng, n))))
			}, "%d×%d", k, n)
		}
	}
}

func TestShortStorageNeverReachesAssembly(t *testing.T) {
	short, whole, x := NewMatrix(5, 5), NewMatrix(5, 5), make([]float64, 5)
	short.Data = short.Data[:24:24]
	for i := range 5 {
		whole.Set(i, i, 1)
	}
	f := NewAffine(whole, nil)
	for name, call := range map[string]func(){
		"Dot":         func() { Dot(x, x[1:]) },
		"Axpy":        func() { Axpy(1, x, x[1:]) },
		"Rotate":      func() { Rotate(x, x[1:], 1, 0) },
		"Combine":     func() { Combine(x, short, x) },
		"Absorb":      func() { Absorb(whole, short) },
		"Apply dst":   func() { f.Apply(short, whole, nil) },
		"Apply z":     func() { f.Apply(NewMatrix(5, 5), short, nil) },
		"Apply scale": func() { f.Apply(NewMatrix(5, 5), whole, x[1:]) },
	} {
		assert.Panics(t, call, name)
	}
}
