package deblur

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"imgsep/imgio/raster"
)

// kernels gives the kernel of a blur at the place z of a level.
type kernels func(z complex128, level int) raster.Plane

func uniform(k raster.Plane) kernels {
	return func(_ complex128, level int) raster.Plane { return resized(k, 0, level) }
}

// spectralGain returns the mean gain of the photo's periodograms under k.
func (s *survey) spectralGain(k raster.Plane) float64 {
	return spectrumGrid().meanGain(slices.Concat(s.spectraFor(float64(extent(k)))), uniform(k))
}

// trial compares blurs of about one length. It has many small windows, so it tells a blur that varies from one that does not.
type trial struct {
	level   int
	sites   []*site
	spectra []periodogram
}

func (s *survey) newTrial(length float64) trial {
	level := s.levels.siteLevel(length)
	return trial{level, s.sites(level, length), slices.Concat(s.spectraFor(length))}
}

// freeEnergy returns the mean over the sites of the least under the kernels that each is given.
func (t trial) freeEnergy(at func(z complex128) []raster.Plane) float64 {
	return stat.Mean(each(t.sites, func(_ int, s *site) float64 {
		least := math.Inf(1)
		for _, k := range at(s.z) {
			least = min(least, s.window.freeEnergy(k))
		}
		return least
	}), nil)
}

// fit returns the evidence for a blur, plus the null.
func (t trial) fit(blur kernels) float64 {
	return spectralWeight*spectrumGrid().meanGain(t.spectra, blur) -
		t.freeEnergy(func(z complex128) []raster.Plane {
			return []raster.Plane{blur(z, t.level), softened(blur(z, t.level), 0.5)}
		})
}

// null returns the fit of the round blurs that a good photo may have.
func (t trial) null() float64 {
	return -t.freeEnergy(func(complex128) []raster.Plane { return gaussians(roundSigmas) })
}
