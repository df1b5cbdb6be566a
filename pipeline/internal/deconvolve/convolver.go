package deconvolve

import (
	"context"
	"sync"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// convolver convolves blocks of one size, periodically. A solver alternates between passes over
// the slices, which end in their two-dimensional spectra, and passes over the bins, along the depth.
type convolver struct {
	ctx  context.Context
	size extent
	// transfer is the spectrum of the point spread function, one run of bins after another.
	transfer fft.Spectrum
	spectra  []fft.Spectrum
	workers  sync.Pool
}

// worker is the scratch memory of one goroutine.
type worker struct {
	*fft.Plan
	axial *fft.Axial
	arena raster.Arena
	// a and b each hold a run of bins along the depth.
	a, b fft.Spectrum
}

func (w *worker) plane() raster.Plane { return w.arena.Plane(w.W, w.H) }

func newSpectra(count, bins int) []fft.Spectrum {
	spectra := make([]fft.Spectrum, count)
	for i := range spectra {
		spectra[i] = fft.Spectrum{Re: make([]float32, bins), Im: make([]float32, bins)}
	}
	return spectra
}

func newConvolver(ctx context.Context, size extent) *convolver {
	c := &convolver{ctx: ctx, size: size}
	c.workers.New = func() any {
		runs := newSpectra(2, size[2]*fft.Run)
		return &worker{Plan: fft.NewPlan(size[0], size[1]), axial: fft.NewAxial(size[2]), a: runs[0], b: runs[1]}
	}
	c.each(1, func(w *worker, _ int) {
		c.spectra, c.transfer = newSpectra(size[2], w.Bins()), newSpectra(1, size[2]*w.Bins())[0]
	})
	return c
}

// each calls work for 0 to n-1 on all cores. Once the context has ended, it does nothing after the first.
func (c *convolver) each(n int, work func(w *worker, i int)) {
	par.For(n, func(i int) {
		if i == 0 || c.ctx.Err() == nil {
			w := c.workers.Get().(*worker)
			defer c.workers.Put(w)
			defer w.arena.Scope()()
			work(w, i)
		}
	})
}

// slices calls work for every slice.
func (c *convolver) slices(work func(w *worker, z int)) { c.each(c.size[2], work) }

// runs calls work with the first bin of every run, and the place of that run in a spectrum such as transfer.
func (c *convolver) runs(work func(w *worker, at, whole int)) {
	const batch = 8
	count := len(c.spectra[0].Re) / fft.Run
	c.each((count+batch-1)/batch, func(w *worker, i int) {
		for run := i * batch; run < min((i+1)*batch, count); run++ {
			work(w, run*fft.Run, run*fft.Run*c.size[2])
		}
	})
}

// use makes h the function, and overwrites the spectra.
func (c *convolver) use(h volume) {
	middle := h.middle()
	c.slices(func(w *worker, z int) {
		p := w.plane()
		clear(p.Pix)
		if from := (z + middle[2]) % c.size[2]; from < len(h) {
			for i, v := range h[from].Pix {
				p.Row((i/h[from].W - middle[1] + p.H) % p.H)[(i%h[from].W-middle[0]+p.W)%p.W] += v
			}
		}
		w.Forward(c.spectra[z], p.Pix)
	})
	if c.size[2] == 1 {
		copy(c.transfer.Re, c.spectra[0].Re)
		copy(c.transfer.Im, c.spectra[0].Im)
		return
	}
	c.runs(func(w *worker, at, whole int) { w.axial.Forward(c.transfer.Part(whole, len(w.a.Re)), c.spectra, at) })
}

// filter multiplies the spectra by the transfer function, with fft.Spectrum.Mul to blur or MulConj for the adjoint.
func (c *convolver) filter(multiply func(dst, a, b fft.Spectrum)) {
	if c.size[2] == 1 {
		multiply(c.spectra[0], c.spectra[0], c.transfer)
		return
	}
	c.runs(func(w *worker, at, whole int) {
		w.axial.Forward(w.a, c.spectra, at)
		multiply(w.a, w.a, c.transfer.Part(whole, len(w.a.Re)))
		scale(w.a, 1/float32(c.size[2]))
		w.axial.Inverse(c.spectra, w.a, at)
	})
}

func scale(s fft.Spectrum, factor float32) {
	vec.Scale(s.Re, s.Re, factor)
	vec.Scale(s.Im, s.Im, factor)
}
