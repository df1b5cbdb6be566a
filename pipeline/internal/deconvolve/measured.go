package deconvolve

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// PSF is a point spread function as it was measured: one bead or star, anywhere in the picture, with the camera's offset and noise.
type PSF struct {
	// Name is what messages call it, such as the name of its file.
	Name   string
	Slices []raster.Plane
	// Voxel is its sampling. Where that or the measurement's is not known, they are taken to agree.
	Voxel Voxel
	// Exact says that it is centred already, and has neither offset nor noise.
	Exact bool
}

// limits returns how far a function may reach from its middle for a stack of so many slices.
func limits(slices int) extent {
	if slices == 1 {
		return extent{128, 128, 0}
	}
	return extent{64, 64, min(32, max(slices, 8))}
}

// prepare returns the function that blurs a stack of so many slices with the given voxel.
func (p PSF) prepare(voxel Voxel, depth int) (h volume, notes []string, err error) {
	name := cmp.Or(p.Name, "the point spread function")
	if err := p.check(); err != nil {
		return nil, nil, fmt.Errorf("%s %w", name, err)
	}
	h = p.Slices
	centre, limit := h.middle(), limits(depth)
	if !p.Exact {
		if h, err = cleaned(h); err != nil {
			return nil, nil, fmt.Errorf("%s %w", name, err)
		}
		centre = h.centre()
	}
	own, wanted := [3]float64{p.Voxel.X, p.Voxel.Y, p.Voxel.Z}, [3]float64{voxel.X, voxel.Y, voxel.Z}
	var reach extent
	steps := [3]float64{1, 1, 1}
	for axis, n := range h.size() {
		const agree, coarsest, finest = 0.01, 2.5, 20
		step := wanted[axis] / own[axis]
		reach[axis] = max(centre[axis], n-1-centre[axis])
		if own[axis] == 0 || wanted[axis] == 0 || n == 1 || limit[axis] == 0 || math.Abs(step-1) < agree {
			reach[axis] = min(reach[axis], limit[axis])
			continue
		}
		if step < 1.0/coarsest || step > finest {
			return nil, nil, fmt.Errorf("%s has a step of %.4g µm along %c, too far from the image's %.4g µm to be resampled: measure it at the image's sampling",
				name, own[axis], "xyz"[axis], wanted[axis])
		}
		steps[axis], reach[axis] = step, min(reach[axis], int(float64(limit[axis]+1)*step)+2)
		notes = []string{fmt.Sprintf("The function in %s was resampled to the image's voxel.", name)}
	}
	if depth == 1 && len(h) > 1 {
		notes = append(notes, fmt.Sprintf("The image has one slice, so only the slice of %s that is in focus was used.", name))
	}
	h = h.around(centre, reach)
	for axis, step := range steps {
		if step != 1 {
			h = h.resampled(axis, step, limit[axis])
		}
	}
	if h = h.trimmed(limit); !(h.energy() > 0) {
		return nil, nil, fmt.Errorf("%s has no light near its middle", name)
	}
	return h, notes, nil
}

func (p PSF) check() error {
	if len(p.Slices) == 0 || slices.ContainsFunc(p.Slices, func(s raster.Plane) bool { return !s.Image().Valid() || len(s.Pix) != s.W*s.H }) {
		return errors.New("is empty")
	}
	if slices.ContainsFunc(p.Slices, func(s raster.Plane) bool { return s.W != p.Slices[0].W || s.H != p.Slices[0].H }) {
		return errors.New("has slices of different sizes")
	}
	if !usable(math.Abs(volume(p.Slices).sum()), p.Voxel.X, p.Voxel.Y, p.Voxel.Z) {
		return errors.New("holds values that are not finite numbers")
	}
	return nil
}

// cleaned returns the light of a measured function, without offset and noise.
func cleaned(measured volume) (volume, error) {
	smooth := make(volume, len(measured))
	for z, p := range measured {
		smooth[z] = p.Blur(1, nil)
	}
	peak, top := smooth.peak()
	offset, sigma := darkLevel(measured, peak)
	const significant = 3
	if top-offset <= significant*sigma || top-offset <= 1e-5*top {
		return nil, errors.New("shows no point of light above its background")
	}
	h := newVolume(measured.size())
	for z, p := range h {
		// A voxel has the value at the finest scale at which its light stands out from the noise.
		// Merely cutting off what is negative would leave a veil of noise that outweighs the bead.
		raw, fine, coarse := measured[z].Pix, smooth[z].Pix, measured[z].Blur(3, nil).Pix
		const fineNoise, coarseNoise = 1 / (2 * math.SqrtPi), 1 / (6 * math.SqrtPi)
		for i := range p.Pix {
			switch {
			case fine[i]-offset > significant*sigma:
				p.Pix[i] = max(raw[i]-offset, 0)
			case fine[i]-offset > significant*sigma*fineNoise && coarse[i]-offset > significant*sigma*coarseNoise:
				p.Pix[i] = fine[i] - offset
			case coarse[i]-offset > significant*sigma*coarseNoise:
				p.Pix[i] = max(min(coarse[i], fine[i]+significant*sigma*fineNoise)-offset, 0)
			}
		}
	}
	return h, nil
}

// darkLevel returns the offset and the noise of a measured function. Light out of focus fills
// the other slices, so they come from the voxels of the focal ones that lie farthest from the peak.
func darkLevel(v volume, peak extent) (offset, sigma float32) {
	const outermost, fewest, medianOfNormal = 0.15, 8, 0.6745
	focal := v[max(peak[2]-1, 0):min(peak[2]+2, len(v))]
	distance := func(p extent) float32 { return float32(math.Hypot(float64(p[0]-peak[0]), float64(p[1]-peak[1]))) }
	var distances, dark []float32
	focal[:1].each(func(p extent, _ *float32) { distances = append(distances, distance(p)) })
	if float64(len(distances))*outermost < fewest { // it is cut too closely to show any background
		return 0, 0
	}
	far := vec.Quantile(distances, 1-outermost)
	focal.each(func(p extent, sample *float32) {
		if distance(p) >= far {
			dark = append(dark, *sample)
		}
	})
	median := vec.Quantile(dark, 0.5)
	deviations := make([]float32, len(dark))
	vec.AddScalar(deviations, dark, -median)
	vec.Abs(deviations, deviations)
	sigma = vec.Quantile(deviations, 0.5) / medianOfNormal
	// The median of whole counts is off by up to half of one, which adds up over a volume.
	vec.Clamp(dark, dark, median-3*sigma, median+3*sigma)
	return float32(vec.Sum(dark) / float64(len(dark))), sigma
}

// centre returns the voxel that is to be the origin of the function v: the middle if it is centred by its core
// or, as a trail is, by all its light, and otherwise the one nearest to its core.
func (v volume) centre() extent {
	_, top := v.peak()
	centroid := func(above float32) (place [3]float64) {
		total := 0.0
		v.each(func(p extent, sample *float32) {
			weight := float64(max(*sample-above, 0))
			total += weight
			for axis := range place {
				place[axis] += weight * float64(p[axis])
			}
		})
		return [3]float64{place[0] / total, place[1] / total, place[2] / total}
	}
	core, all, centre := centroid(top/2), centroid(0), v.middle()
	const near = 0.75
	// In a stack, the centroid of all light is the middle wherever the bead is.
	if len(v) == 1 && math.Hypot(all[0]-float64(centre[0]), all[1]-float64(centre[1])) < near {
		return centre
	}
	for axis, place := range core {
		if math.Abs(place-float64(centre[axis])) > near {
			centre[axis] = int(math.Round(place))
		}
	}
	return centre
}

// resampled returns the function v at steps of so many of its samples along axis, up to limit from the middle.
// It interpolates with Keys's cubic, since a linear one would widen the function.
func (v volume) resampled(axis int, step float64, limit int) volume {
	size, middle := v.size(), v.middle()[axis]
	reach := min(int(float64(middle)/step), limit)
	size[axis] = 2*reach + 1
	out := newVolume(size)
	// A wider pixel gathers the light of several narrow ones, but a slice is no thicker for a longer step.
	parts := max(math.Round(step), 1)
	if axis == 2 {
		parts = 1
	}
	out.each(func(p extent, sample *float32) {
		first := float64(middle) + float64(p[axis]-reach)*step - (parts-1)/2
		total := 0.0
		for place := first; place < first+parts-0.5; place++ {
			for p[axis] = max(int(place)-1, 0); p[axis] <= min(int(place)+2, 2*middle); p[axis]++ {
				total += cubic(math.Abs(place-float64(p[axis]))) * float64(v.at(p))
			}
		}
		*sample = float32(max(total, 0))
	})
	return out
}

func cubic(t float64) float64 {
	if t < 1 {
		return (1.5*t-2.5)*t*t + 1
	}
	t = min(t, 2)
	return ((-0.5*t+2.5)*t-4)*t + 2
}
