package fft

import "fmt"

// Run is how many bins of each plane an Axial takes at a time. It divides the Bins of every Plan.
const Run = 2 * lanes * lanes

// Depth returns the smallest number of planes, of at least n, that an Axial takes: 1, 3 or 5 times a power of two.
func Depth(n int) int { return Size(n*2*lanes) / (2 * lanes) }

// Axial transforms the spectra of a volume's planes along its depth, which completes a three-dimensional transform.
// It works on one Run of bins at a time, so that the whole transform never exists beside the planes.
// It holds scratch memory, so each goroutine needs its own.
type Axial struct {
	along             *line
	rows, work, spare strip
}

// rowStride is not a power of two, at which the planes' rows would share their cache sets.
const rowStride = Run + 2*lanes

// NewAxial returns an Axial for so many planes. It panics unless that number comes from Depth.
func NewAxial(planes int) *Axial {
	if Depth(planes) != planes {
		panic(fmt.Sprintf("fft: %d is not a number that Depth returns", planes))
	}
	return &Axial{lineOf(planes), newStrip(planes * rowStride / lanes), newStrip(planes), newStrip(2 * planes)}
}

// Forward sets dst, which has a Run of bins for each plane, to the transform of the bins of planes from at.
func (a *Axial) Forward(dst Spectrum, planes []Spectrum, at int) {
	for z, p := range planes {
		copy(a.rows.re[z*rowStride:], p.Re[at:at+Run])
		copy(a.rows.im[z*rowStride:], p.Im[at:at+Run])
	}
	n := len(planes)
	for i := range Run / lanes {
		a.along.transform(strip{dst.Re, dst.Im}.part(i*n, n), strip{a.rows.re[i*lanes:], a.rows.im[i*lanes:]}, rowStride, a.spare)
	}
}

// Inverse undoes Forward but for a factor: it leaves the bins multiplied by the number of planes.
func (a *Axial) Inverse(planes []Spectrum, src Spectrum, at int) {
	n := len(planes)
	for i := range Run / lanes {
		a.along.transform(a.work.swapped(), strip{src.Im, src.Re}.part(i*n, n), lanes, a.spare)
		for z := range n {
			move(a.rows.re, z*rowStride+i*lanes, a.work.re, z*lanes)
			move(a.rows.im, z*rowStride+i*lanes, a.work.im, z*lanes)
		}
	}
	for z, p := range planes {
		copy(p.Re[at:at+Run], a.rows.re[z*rowStride:])
		copy(p.Im[at:at+Run], a.rows.im[z*rowStride:])
	}
}

// Part returns n bins of s from at.
func (s Spectrum) Part(at, n int) Spectrum { return Spectrum{s.Re[at : at+n], s.Im[at : at+n]} }
