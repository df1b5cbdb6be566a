// Package fft computes two-dimensional Fourier transforms of real images.
//
// To convolve an image with a kernel, pad each to Size(w) by Size(h), and then:
//
//	plan := fft.NewPlan(w, h)
//	a, b := plan.NewSpectrum(), plan.NewSpectrum()
//	plan.Forward(a, image)
//	plan.Forward(b, kernel)
//	a.Mul(a, b)
//	plan.Inverse(image, a)
package fft

import (
	"fmt"

	"github.com/tphakala/simd/f32"
)

// Size returns the smallest side of at least n that a Plan takes:
// a multiple of 16 that is 1, 3 or 5 times a power of two.
func Size(n int) int {
	best := 0
	for _, odd := range []int{1, 3, 5} {
		size := odd * 2 * lanes
		for size < n {
			size *= 2
		}
		if best == 0 || size < best {
			best = size
		}
	}
	return best
}

// Cost returns the work of transforming an image whose sides come from Size, in samples of one whose sides are powers of two.
func Cost(w, h int) float64 {
	const oddStage = 1.12
	cost := float64(w * h)
	for _, side := range [2]int{w, h} {
		if side&(side-1) != 0 {
			cost *= oddStage
		}
	}
	return cost
}

// Plan transforms images of one size. It holds scratch memory, so each goroutine needs its own.
type Plan struct {
	W, H         int
	across, down *line
	// strips is how many strips hold the vertical frequencies 0 to H/2.
	strips int
	// between holds the image after its first pass, transposed.
	between           strip
	work, spare, half strip
}

// NewPlan returns a plan for images of w by h samples. It panics unless both come from Size.
func NewPlan(w, h int) *Plan {
	if Size(w) != w || Size(h) != h {
		panic(fmt.Sprintf("fft: %d by %d is not a size that Size returns", w, h))
	}
	p := &Plan{W: w, H: h, across: lineOf(w), down: lineOf(h), strips: h/2/lanes + 1}
	p.between = newStrip(max(w*p.strips, h*(w/2/lanes+1)))
	longest := max(w, h+2*lanes)
	p.work, p.spare, p.half = newStrip(longest), newStrip(2*longest), newStrip(longest)
	return p
}

// Forward sets dst to the transform of src, which is H rows of W samples. It is not scaled:
// the first bin is the sum of src.
func (p *Plan) Forward(dst Spectrum, src []float32) { p.ForwardNear(dst, src, p.W) }

// ForwardNear is Forward for a src, such as a kernel, that is zero beyond reach columns to either side of the first.
func (p *Plan) ForwardNear(dst Spectrum, src []float32, reach int) {
	// Two real strips of columns go through one complex transform, and its symmetry parts them again.
	n := p.strips * lanes
	work, mirror := p.work.part(0, p.H), p.half.part(0, n)
	left, right := p.spare.part(0, n), p.spare.part(n, n)
	for x := 0; x < p.W; x += 2 * lanes {
		if x > reach && x+2*lanes <= p.W-reach {
			clear(p.between.re[x*n:][:2*lanes*n])
			clear(p.between.im[x*n:][:2*lanes*n])
			continue
		}
		p.down.transform(work, strip{src[x:], src[x+lanes:]}, p.W, p.spare)
		copy(mirror.re[:lanes], work.re)
		copy(mirror.im[:lanes], work.im)
		for k := 1; k <= p.H/2; k++ {
			move(mirror.re, k*lanes, work.re, (p.H-k)*lanes)
			move(mirror.im, k*lanes, work.im, (p.H-k)*lanes)
		}
		used := (p.H/2 + 1) * lanes
		f32.AddSub(left.re, right.im, mirror.re[:used], work.re)
		f32.AddSub(right.re, left.im, work.im, mirror.im[:used])
		for i, s := range [2]strip{left, right} {
			clear(s.re[used:])
			clear(s.im[used:])
			transpose(p.between.re[(x+i*lanes)*n:], s.re)
			transpose(p.between.im[(x+i*lanes)*n:], s.im)
		}
	}
	for i := range p.strips {
		out := strip{dst.Re, dst.Im}.part(i*p.W, p.W)
		p.across.transform(out, strip{p.between.re[i*lanes:], p.between.im[i*lanes:]}, n, p.spare)
		f32.Scale(out.re, out.re, 0.5)
		f32.Scale(out.im, out.im, 0.5)
	}
}

// Inverse undoes Forward. It leaves src as it is.
func (p *Plan) Inverse(dst []float32, src Spectrum) { p.InverseNear(dst, src, p.W) }

// InverseNear is Inverse for the columns within reach to either side of the first. The others are arbitrary.
func (p *Plan) InverseNear(dst []float32, src Spectrum, reach int) {
	// The left half of the image comes out as the real part of one transform, and the right as the imaginary.
	half := p.W / 2
	stride := half + lanes // not a power of two, at which rows would share their cache sets
	work, rows := p.work.part(0, p.W), p.half.part(0, p.W)
	for i := range p.strips {
		p.across.transform(work.swapped(), strip{src.Im, src.Re}.part(i*p.W, p.W), lanes, p.spare)
		transpose(rows.re, work.re)
		transpose(rows.im, work.im)
		for lane := range min(lanes, p.H/2+1-i*lanes) {
			re, im := rows.re[lane*p.W:][:p.W], rows.im[lane*p.W:][:p.W]
			k := i*lanes + lane
			at, mirror := k*stride, (p.H-k)%p.H*stride
			if at == mirror {
				copy(p.between.re[at:], re[:half])
				copy(p.between.im[at:], re[half:])
				continue
			}
			f32.AddSub(p.between.re[mirror:], p.between.re[at:], re[:half], im[half:])
			f32.AddSub(p.between.im[at:], p.between.im[mirror:], re[half:], im[:half])
		}
	}
	work = p.work.part(0, p.H)
	scale := 1 / float32(p.W*p.H)
	for x := 0; x < half; x += lanes {
		if x > reach && x+lanes <= half-reach {
			continue
		}
		p.down.transform(work.swapped(), strip{p.between.im[x:], p.between.re[x:]}, stride, p.spare)
		f32.Scale(work.re, work.re, scale)
		f32.Scale(work.im, work.im, scale)
		for y := range p.H {
			move(dst, y*p.W+x, work.re, y*lanes)
			move(dst, y*p.W+x+half, work.im, y*lanes)
		}
	}
}

// transpose writes the lanes of src one after another into dst.
func transpose(dst, src []float32) {
	var rows [lanes][]float32
	n := len(src) / lanes
	for i := range rows {
		rows[i] = dst[i*n : (i+1)*n]
	}
	f32.DeinterleaveN(rows[:], src)
}
