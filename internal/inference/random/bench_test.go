package random

import "testing"

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		New(1, 2, 3, 4)
	}
}

func BenchmarkDraws(b *testing.B) {
	s, dst := New(1), make([]float64, 1024)
	for _, sampler := range []struct {
		name string
		fill func(*Stream, []float64)
	}{
		{"Uniform", oneByOne((*Stream).Uniform)},
		{"Normal", oneByOne((*Stream).Normal)},
		{"Exponential", oneByOne((*Stream).Exponential)},
		{"Gamma", oneByOne(func(s *Stream) float64 { return s.Gamma(50) })},
		{"Normals", (*Stream).Normals},
		{"Gammas/0.5", func(s *Stream, dst []float64) { s.Gammas(dst, 0.5) }},
		{"Gammas/2", func(s *Stream, dst []float64) { s.Gammas(dst, 2) }},
		{"Gammas/50", func(s *Stream, dst []float64) { s.Gammas(dst, 50) }},
	} {
		b.Run(sampler.name, func(b *testing.B) {
			for b.Loop() {
				sampler.fill(s, dst)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(dst)), "ns/value")
		})
	}
}
