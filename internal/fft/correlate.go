package fft

// Plane is H rows of W samples. A raster.Plane converts to it, and back.
type Plane struct {
	W, H int
	Pix  []float32
}

// At returns the sample at x,y of p repeated in all directions.
func (p Plane) At(x, y int) float32 { return p.Pix[(y%p.H+p.H)%p.H*p.W+(x%p.W+p.W)%p.W] }

// Correlator cross-correlates planes. It holds scratch memory, so each goroutine needs its own.
//
//	surface := fft.NewCorrelator(w, h).Correlate(fft.Plane(moved), fft.Plane(fixed))
//	score := surface.At(dx, dy) // peaks at the shift from fixed to moved, which may be negative
type Correlator struct {
	plan         *Plan
	moved, fixed Spectrum
	padded       Plane
}

// NewCorrelator returns a Correlator for planes of up to w by h.
func NewCorrelator(w, h int) *Correlator {
	plan := NewPlan(Size(w), Size(h))
	return &Correlator{plan, plan.NewSpectrum(), plan.NewSpectrum(), Plane{plan.W, plan.H, make([]float32, plan.W*plan.H)}}
}

// Correlate returns c(d) = Σ moved(p+d) fixed(p), which is valid until the next call. Both planes are
// padded with zeros to Size(w) by Size(h), and p+d wraps round at that size.
func (c *Correlator) Correlate(moved, fixed Plane) Plane {
	c.forward(c.fixed, fixed)
	return c.Again(moved)
}

// Again is Correlate with the last fixed plane, which saves a transform.
func (c *Correlator) Again(moved Plane) Plane {
	c.forward(c.moved, moved)
	c.moved.MulConj(c.moved, c.fixed)
	c.plan.Inverse(c.padded.Pix, c.moved)
	return c.padded
}

func (c *Correlator) forward(dst Spectrum, p Plane) {
	clear(c.padded.Pix)
	for y := range p.H {
		copy(c.padded.Pix[y*c.padded.W:], p.Pix[y*p.W:][:p.W])
	}
	c.plan.Forward(dst, c.padded.Pix)
}
