package fft

import (
	"math"
	"math/bits"
	"math/cmplx"
	"sync"

	"github.com/tphakala/simd/f32"
)

// lanes is how many 1-D transforms run side by side, one in each lane of a vector.
const lanes = 8

// group holds one sample of each lane.
type group = [lanes]float32

// move copies a group in halves, for which the compiler emits vector moves rather than a call.
func move(dst []float32, to int, src []float32, from int) {
	d, s := dst[to:to+lanes:to+lanes], src[from:from+lanes:from+lanes]
	*(*[lanes / 2]float32)(d) = *(*[lanes / 2]float32)(s)
	*(*[lanes / 2]float32)(d[lanes/2:]) = *(*[lanes / 2]float32)(s[lanes/2:])
}

// strip is lanes complex sequences, stored one group after another.
type strip struct{ re, im []float32 }

func newStrip(n int) strip { return strip{make([]float32, n*lanes), make([]float32, n*lanes)} }

// part returns n groups of s from group at.
func (s strip) part(at, n int) strip {
	return strip{s.re[at*lanes : (at+n)*lanes], s.im[at*lanes : (at+n)*lanes]}
}

// swapped exchanges the real and imaginary parts, which turns a forward transform into an inverse.
func (s strip) swapped() strip { return strip{s.im, s.re} }

// line holds the tables for transforms of one length, odd * 2^k, by decimation
// in time: radix-4 stages on each of the odd parts, and then one stage that joins them.
type line struct {
	n, odd int
	order  []int // the sample that each place of a strip starts with
	pair   strip // twiddles of a first radix-2 stage, where k is odd
	stages [][3]strip
	joins  []strip     // twiddles of each part but the first
	roots  []complex64 // of unity, of order odd
}

var lines = struct {
	sync.Mutex
	byLength map[int]*line
}{byLength: map[int]*line{}}

func lineOf(n int) *line {
	lines.Lock()
	defer lines.Unlock()
	if lines.byLength[n] == nil {
		lines.byLength[n] = newLine(n)
	}
	return lines.byLength[n]
}

func newLine(n int) *line {
	k := bits.TrailingZeros(uint(n))
	l, m := &line{n: n, odd: n >> k, order: make([]int, n)}, 1<<k
	for i := range l.order {
		l.order[i] = int(bits.Reverse(uint(i%m))>>(bits.UintSize-k))*l.odd + i/m
	}
	span := 1
	if k%2 == 1 {
		l.pair, span = twiddles(1, 0, 1), 2
	}
	for ; span < m; span *= 4 {
		l.stages = append(l.stages, [3]strip{twiddles(span, 2, 4*span), twiddles(span, 1, 4*span), twiddles(span, 3, 4*span)})
	}
	for part := range l.odd {
		l.roots = append(l.roots, complex64(cmplx.Rect(1, 2*math.Pi*float64(part)/float64(l.odd))))
	}
	for part := 1; part < l.odd; part++ {
		l.joins = append(l.joins, twiddles(m, part, n))
	}
	return l
}

// twiddles returns exp(-2πi j step/period) for j below n, in every lane.
func twiddles(n, step, period int) strip {
	s := newStrip(n)
	for j := range n {
		sin, cos := math.Sincos(-2 * math.Pi * float64(j*step) / float64(period))
		for i := j * lanes; i < (j+1)*lanes; i++ {
			s.re[i], s.im[i] = float32(cos), float32(sin)
		}
	}
	return s
}

// transform fills dst with the transforms of the sequences whose groups lie stride apart in src.
func (l *line) transform(dst, src strip, stride int, spare strip) {
	for i, from := range l.order {
		move(dst.re, i*lanes, src.re, from*stride)
		move(dst.im, i*lanes, src.im, from*stride)
	}
	if l.pair.re != nil {
		f32.ButterflyComplexStage(dst.re, dst.im, lanes, l.pair.re, l.pair.im)
	}
	for _, t := range l.stages {
		f32.ButterflyComplexStage4(dst.re, dst.im, len(t[0].re), t[0].re, t[0].im, t[1].re, t[1].im, t[2].re, t[2].im)
	}
	if l.odd > 1 {
		l.join(dst, spare)
	}
}

// join is the last stage, a butterfly of radix 3 or 5 on the parts xⱼ. For θ = 2π/odd and j up to odd/2:
//
//	X₀ = x₀ + Σ (xⱼ + x₋ⱼ),  X±ₖ = x₀ + Σ cos(jkθ) (xⱼ + x₋ⱼ) ∓ i Σ sin(jkθ) (xⱼ - x₋ⱼ)
func (l *line) join(s, spare strip) {
	m, half := l.n/l.odd, l.odd/2
	for j, t := range l.joins {
		part := s.part((j+1)*m, m)
		f32.MulComplex(part.re, part.im, part.re, part.im, t.re, t.im)
	}
	l.sums(s.re, spare.re, m*lanes)
	l.sums(s.im, spare.im, m*lanes)
	for k := 1; k <= half; k++ {
		a, b, cosines, sines := s.part(k*m, m), s.part((l.odd-k)*m, m), spare.part(2*k*m, m), spare.part((2*k+1)*m, m)
		f32.AddSub(a.re, b.re, cosines.re, sines.im)
		f32.AddSub(b.im, a.im, cosines.im, sines.re)
	}
}

// sums does join's work on the real or the imaginary parts x, each n long. It leaves X₀ in x, and the two sums of Xₖ in parts 2k and 2k+1 of dst.
func (l *line) sums(x, dst []float32, n int) {
	first, difference := x[:n], dst[:n]
	for j := 1; 2*j < l.odd; j++ {
		a, b := x[j*n:][:n], x[(l.odd-j)*n:][:n]
		f32.Sub(difference, a, b)
		for k := 1; 2*k < l.odd; k++ {
			root, cosines, sines := l.roots[j*k], dst[2*k*n:][:n], dst[(2*k+1)*n:][:n]
			if j == 1 {
				f32.PairSumScaleAdd(cosines, first, a, b, real(root))
				f32.Scale(sines, difference, imag(root))
			} else {
				f32.PairSumScaleAdd(cosines, cosines, a, b, real(root))
				f32.AddScaled(sines, imag(root), difference)
			}
		}
		f32.PairSumScaleAdd(first, first, a, b, 1) // only the first j reads x₀
	}
}
