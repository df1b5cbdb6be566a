package deconvolve

import (
	"image"
	"math"

	"gonum.org/v1/gonum/stat"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
)

// rings is how many bands of lateral frequency lie between zero and half a cycle a sample. One more holds the corners.
const rings = 24

// spectrum is the mean power in each ring. Under the model, that of the slices of a measurement is
//
//	P = S · Σ_z |H_z|² + N
//
// where S is the specimen's and N the noise's. That tells how much detail the specimen has, and whether h can be right.
type spectrum [rings + 1]float64

// frequency returns that of the middle of a ring, in cycles a sample.
func frequency(ring int) float64 { return (float64(ring) + 0.5) / (2 * rings) }

// analyser sums periodograms by rings.
type analyser struct {
	plan  *fft.Plan
	bins  fft.Spectrum
	ring  []int
	count spectrum
}

func newAnalyser(w, h int) *analyser {
	a := &analyser{plan: fft.NewPlan(fft.Size(w), fft.Size(h))}
	a.bins = a.plan.NewSpectrum()
	// The transform of a point is 1 in every bin but the padding.
	point := make([]float32, a.plan.W*a.plan.H)
	point[0] = 1
	a.plan.Forward(a.bins, point)
	same := func(f float64) float64 { return f }
	fx, fy := a.plan.Separable(same, same)
	for i := range fx {
		a.ring = append(a.ring, min(int(math.Hypot(float64(fx[i]), float64(fy[i]))*2*rings), rings))
		a.count[a.ring[i]] += float64(a.bins.Re[i])
	}
	return a
}

// power returns the sum of the spectra of v's slices, which it pads with zeros.
func (a *analyser) power(v volume) (s spectrum) {
	padded, power := raster.NewPlane(a.plan.W, a.plan.H), make([]float32, len(a.ring))
	for _, p := range v {
		padded.Image().Paste(p.Image(), image.Point{})
		a.plan.Forward(a.bins, padded.Pix)
		a.bins.Power(power)
		for i, ring := range a.ring {
			s[ring] += float64(power[i]) / a.count[ring]
		}
	}
	return s
}

// evidence is the spectrum of the busiest part of a channel, in the channel's unit.
type evidence struct {
	*analyser
	measured spectrum
}

// gather reads the evidence from the slices of one time point.
func gather(slices []*raster.Image, like *raster.Image, ch *channel) evidence {
	const mostSlices = 24
	area := ch.busiest.area
	e := evidence{analyser: newAnalyser(max(area.Dx(), ch.psf[0].W, 4*rings), max(area.Dy(), ch.psf[0].H, 4*rings))}
	window := raster.NewPlane(area.Dx(), area.Dy())
	hann := func(i, n int) float64 { return 1 - math.Cos(2*math.Pi*(float64(i)+0.5)/float64(n)) }
	for i := range window.Pix {
		window.Pix[i] = float32(math.Sqrt(hann(i%window.W, window.W) * hann(i/window.W, window.H)))
	}
	first := min(max(ch.busiest.page%len(slices)-mostSlices/2, 0), max(len(slices)-mostSlices, 0))
	sample := newVolume(extent{window.W, window.H, min(len(slices), mostSlices)})
	for z, p := range sample {
		slices[first+z].InUnitsOf(like).Read(p, ch.index, area.Min, nil)
		vec.AddScalar(p.Pix, p.Pix, -float32(vec.Sum(p.Pix)/float64(len(p.Pix))))
		vec.Mul(p.Pix, p.Pix, window.Pix)
		vec.Scale(p.Pix, p.Pix, 1/ch.unit()/float32(math.Sqrt(vec.Dot(window.Pix, window.Pix)*float64(len(sample)))))
	}
	e.measured = e.power(sample)
	return e
}

// signal returns P - N in a ring. The corners are taken to hold only noise.
func (e evidence) signal(ring int) float64 { return e.measured[ring] - e.measured[rings] }

// detail returns the amplitude that the specimen has at the fine scales which h still passes.
func (e evidence) detail(h volume) float64 {
	transfer := e.power(h)
	var seen, passed float64
	for ring := range rings {
		weight := math.Pow(frequency(ring), 5) * math.Sqrt(transfer[ring])
		seen, passed = seen+weight*e.signal(ring), passed+weight*transfer[ring]
	}
	return math.Sqrt(max(seen/passed, 0))
}

// narrowed returns h, shrunk by the factor that it also returns until the measurement no longer has detail that h rules out.
// A bead that is not small, or optics that are misstated, give too wide a function, and undoing that would make rings.
// It shows in an S that rises at the highest frequencies, as not even that of points does.
func (e evidence) narrowed(h volume) (volume, float64) {
	const significant, fewest = 3, 4 // the signal over the noise, in so many rings
	const level = 0.3                // the power of the frequency by which S may seem to rise
	top := 1
	for top < rings && e.signal(top) > significant*e.measured[rings] {
		top++
	}
	if top-top/2 < fewest {
		return h, 1
	}
	narrow, percent := h, 100
	for ; percent > 70; percent -= 3 {
		transfer := e.power(narrow)
		var at, logs []float64
		for ring := top / 2; ring < top; ring++ {
			at, logs = append(at, math.Log(frequency(ring))), append(logs, math.Log(e.signal(ring)/(transfer[ring]+1e-20)))
		}
		if _, slope := stat.LinearRegression(at, logs, nil, false); slope < level {
			break
		}
		narrow = h
		for axis, reach := range h.middle() {
			narrow = narrow.resampled(axis, 100/float64(percent-3), reach)
		}
		narrow = narrow.trimmed(narrow.middle())
	}
	return narrow, float64(percent) / 100
}
