package deblur

import (
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
)

// Evidence is how far the free energy of a photo under a kernel lies below that under what
// a good photo would have, in nats a pixel, twice over. It is zero where it was not measured.
type Evidence struct {
	// Shake is that against every round blur, since a lens and a depth of field give those.
	Shake float64
	// Defocus is that against a sharp lens and against a smooth scene, in the sharpest places.
	Defocus float64
	// Subject is the sum of that for a streak over the neighbouring places that share one, where the camera's own blur has too little.
	Subject float64
}

// spectralWeight turns the gain of a periodogram into evidence.
const spectralWeight = 0.008

// The sigmas, in pixels of a level, of the round blurs that a kernel is compared with. Any lens and sensor may have the first two.
var roundSigmas = []float64{0.5, 0.8, 1.2, 1.85}

func gaussians(sigmas []float64) (kernels []raster.Plane) {
	for _, sigma := range sigmas {
		kernels = append(kernels, gaussian(sigma))
	}
	return kernels
}

// isLens tells whether k is no larger than the blur that any lens and sensor may have.
func isLens(k raster.Plane) bool { return effectiveArea(k) < 5 }

func (s *survey) evidence(b blur) Evidence {
	e := Evidence{Shake: s.shakeEvidence(b.kernel)}
	if e.Shake < sure*margins.Shake && !isLens(b.kernel) {
		e.Defocus = s.defocusEvidence(b)
	}
	return e
}

// shakeEvidence leaves the tone curve open, since a wrong one would hide a right kernel. It
// returns the mean over a few octaves, since a blur holds at each and a likeness in the scene at one. It is scaled by
// the sine of the angle between k and its round mean, since a nearly round kernel gains by fitting the scene's own lights and shadows.
func (s *survey) shakeEvidence(k raster.Plane) float64 {
	if isLens(k) {
		return 0
	}
	var gains []float64
	for _, level := range s.levels.levelsFor(k, 2*evidenceSide) {
		at := resized(k, 0, level)
		side := max(extent(at), evidenceSide)
		f := s.meanFreeEnergies(s.layOut(level, side, side).first(2), midGamma, append(gaussians(roundSigmas), rounded(at), at, softened(at, 0.5))...)
		gains = append(gains, slices.Min(f[:len(f)-2])-slices.Min(f[len(f)-2:]))
	}
	at := resized(k, 0, s.levels.levelFor(k))
	// A kernel was fitted to the same photo, so it pays for its pixels, as in Akaike's criterion. That tells only where edges are few.
	overfit := effectiveArea(at) / (s.edgeCount() + 1)
	// A free kernel also holds the lens's blur and the scene's, so its spectrum speaks only for it.
	spectral := spectralWeight * max(s.spectralGain(k), 0)
	return stat.Mean(gains, nil)*math.Sqrt(max(1-math.Pow(similarity(at, rounded(at)), 2), 0)) - overfit + spectral
}

// defocusEvidence is measured in the places with the steepest edges, among which is any subject that is in focus. It is the geometric
// mean of two gains: over a sharp lens, where that is least, and over a blur twice as wide, which fits a scene that is merely smooth.
func (s *survey) defocusEvidence(b blur) float64 {
	const places, side = 6, 96
	level, grid := s.levels.levelsFor(b.kernel, evidenceSide)[0], fft.Size(side+evidenceSide)
	kernels := append(gaussians(roundSigmas[:2]), resized(b.kernel, 2, level), resized(b.kernel, 0, level))
	var overSharp, overWide []float64
	for areas := range slices.Chunk(s.levels.steepest(level, side, places), maxWindows) {
		f := s.freeEnergies(layout{level, image.Pt(grid, grid), areas}, b.curve, kernels...)
		for i, own := range f[3] {
			overSharp, overWide = append(overSharp, min(f[0][i], f[1][i])-own), append(overWide, f[2][i]-own)
		}
	}
	slices.Sort(overSharp)
	return math.Sqrt(max(stat.Mean(overSharp[:(len(overSharp)+1)/2], nil), 0) * max(stat.Mean(overWide, nil), 0))
}
