package fft

import (
	"math"
	"testing"
)

func TestAxialConvolvesAlongTheDepth(t *testing.T) {
	for _, depth := range []int{1, 2, 3, 5, 8, 12, 80} {
		volume := func(value func(z, bin int) float32) (planes []Spectrum) {
			for z := range depth {
				p := Spectrum{make([]float32, 2*Run), make([]float32, 2*Run)}
				for i := range p.Re {
					p.Re[i], p.Im[i] = value(z, i), 2*value(z, i)
				}
				planes = append(planes, p)
			}
			return planes
		}
		signal := func(z, bin int) float32 { return float32(math.Sin(float64(z*z + bin))) }
		planes := volume(signal)
		delay := volume(func(z, _ int) float32 { return map[int]float32{1 % depth: 1}[z] })
		axial := NewAxial(depth)
		a, b := Spectrum{make([]float32, depth*Run), make([]float32, depth*Run)}, Spectrum{make([]float32, depth*Run), make([]float32, depth*Run)}
		axial.Forward(a, planes, Run)
		axial.Forward(b, delay, Run)
		a.Mul(a, b)
		axial.Inverse(planes, a, Run)
		for z, p := range planes {
			for i := Run; i < 2*Run; i++ {
				// (1 + 2i)² = -3 + 4i
				want := signal((z+depth-1)%depth, i)
				if re, im := p.Re[i]/float32(depth)+3*want, p.Im[i]/float32(depth)-4*want; re*re+im*im > 1e-8 {
					t.Fatalf("of %d planes, bin %d of plane %d is off by %g, %g", depth, i, z, re, im)
				}
			}
		}
	}
}
