package unmix

import (
	"cmp"
	"context"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

const (
	// windowSide leaves a window a few patches at a sixteenth of its size.
	windowSide = 256
	// sampleValues is about how many values a fit looks at, in leastWindows or more.
	sampleValues = 4 << 20
	leastWindows = 4
	// surveyStep is the distance between the rows that tell how bright a window is.
	surveyStep = 16
)

// sample is the windows of a stack that a fit works on.
type sample struct {
	// channels holds a float image for each channel, whose own channels are the windows.
	channels []*raster.Image
	// invalid marks with 1, for each window, the pixels that measure nothing: transparent or saturated ones, padding and pen.
	invalid []raster.Plane
	// inked is the share of a slide's sample that is under marker pen.
	inked float64
}

// window is the corner of a part of a field.
type window struct {
	field []*raster.Image
	at    image.Point
}

func newSample(ctx context.Context, s stack) (*sample, error) {
	size := image.Pt(windowSide, windowSide)
	for _, field := range s.fields {
		size = image.Pt(min(size.X, evenPart(field[0].Width)), min(size.Y, evenPart(field[0].Height)))
	}
	var windows []window
	for _, field := range s.fields {
		for y := 0; y+size.Y <= field[0].Height; y += size.Y {
			for x := 0; x+size.X <= field[0].Width; x += size.X {
				windows = append(windows, window{field, image.Pt(x, y)})
			}
		}
	}
	windows, err := chooseWindows(ctx, s, windows, size, s.mostWindows(size))
	if err != nil {
		return nil, err
	}
	m := &sample{channels: make([]*raster.Image, s.channels()), invalid: raster.NewPlanes(len(windows), size.X, size.Y)}
	err = par.Each(ctx, s.channels(), func(c int) {
		m.channels[c] = raster.New(size.X, size.Y, len(windows), raster.Float32)
		for w, window := range windows {
			s.read(m.plane(c, w), window.field[c], window.at)
		}
	})
	if err != nil {
		return nil, err
	}
	m.markTransparent(windows)
	if s.stained {
		m.inked, err = m.markPen(ctx, s, windows)
	} else {
		m.markPadding()
	}
	return m, err
}

// windowCount returns how many windows of a size make a sample of so many channels.
func windowCount(channels int, size image.Point, least int) int {
	return max(sampleValues/(channels*size.X*size.Y), least)
}

func (s stack) mostWindows(size image.Point) int {
	if s.sampled {
		return len(s.fields)
	}
	return windowCount(s.channels(), size, leastWindows)
}

// evenPart returns the longest part, up to windowSide, of which a whole number about cover length.
func evenPart(length int) int { return length / ((length + windowSide - 1) / windowSide) }

// plane returns one window of a channel, sharing its samples.
func (m *sample) plane(channel, window int) raster.Plane {
	all := m.channels[channel]
	return raster.Plane{W: all.Width, H: all.Height, Pix: all.F32[all.Offset(window, 0, 0):all.Offset(window+1, 0, 0)]}
}

// chooseWindows returns at most limit windows: the darkest, for the background; the brightest of
// each channel, so that a dye in a few cells is seen; and others from all over the stack.
func chooseWindows(ctx context.Context, s stack, all []window, size image.Point, limit int) ([]window, error) {
	if len(all) <= limit {
		return all, nil
	}
	n := s.channels()
	brightness, total := make([]float64, len(all)*n), make([]float64, len(all))
	err := par.With(ctx, len(all), func(arena *raster.Arena, w int) {
		defer arena.Scope()()
		row := arena.Plane(size.X, 1)
		for c, m := range all[w].field {
			for y := min(surveyStep, size.Y) / 2; y < size.Y; y += surveyStep {
				s.read(row, m, all[w].at.Add(image.Pt(0, y)))
				brightness[w*n+c] += vec.Dot(row.Pix, row.Pix)
			}
			total[w] += brightness[w*n+c]
		}
	})
	left := indices(len(all))
	var chosen []window
	take := func(merit func(w int) float64) {
		best := slices.MaxFunc(left, func(a, b int) int { return cmp.Compare(merit(a), merit(b)) })
		chosen, left = append(chosen, all[best]), slices.DeleteFunc(left, func(w int) bool { return w == best })
	}
	take(func(w int) float64 { return -total[w] })
	bright := max(min(n, limit-2), limit/2)
	for i := range bright {
		c := i * max(n, bright) / bright % n
		take(func(w int) float64 { return brightness[w*n+c] })
	}
	for i, rest := 0, limit-len(chosen); i < rest; i++ {
		chosen = append(chosen, all[left[(2*i+1)*len(left)/(2*rest)]])
	}
	return chosen, err
}

func (m *sample) markTransparent(windows []window) {
	opacity := m.invalid[0].Clone()
	for w, window := range windows {
		for _, channel := range window.field {
			if channel.Alpha != nil {
				channel.Alpha.Read(opacity, 0, window.at, nil)
				vec.Affine(opacity.Pix, opacity.Pix, -1, 1)
				mark(m.invalid[w].Pix, opacity.Pix, 0.5)
			}
		}
	}
}

// markPadding finds the zeros with which stitching and registration fill a frame. They are
// in all channels at once, whereas the zeros of a detector that counts photons also come alone.
func (m *sample) markPadding() {
	if slices.ContainsFunc(m.channels, func(channel *raster.Image) bool { return vec.Min(channel.F32) > 0 }) {
		return
	}
	var padding []int
	lone := 0
	for p := range m.channels[0].F32 {
		zeros := 0
		for _, channel := range m.channels {
			if channel.F32[p] == 0 {
				zeros++
			}
		}
		if zeros == len(m.channels) {
			padding = append(padding, p)
		} else if zeros > 0 {
			lone++
		}
	}
	if lone > len(padding)/100 {
		return
	}
	for _, p := range padding {
		size := len(m.invalid[0].Pix)
		m.invalid[p/size].Pix[p%size] = 1
	}
}

// standardise rids m of spikes and marks its saturated pixels. It then takes each channel above its dark level, in
// a unit that gives all the same noise, and returns those units.
func (m *sample) standardise(detectors []detector) []float64 {
	par.For(len(m.invalid), func(w int) {
		for c, d := range detectors {
			m.removeSpikes(c, w, d)
			mark(m.invalid[w].Pix, m.plane(c, w).Pix, d.ceiling)
		}
	})
	units := make([]float64, len(detectors))
	for c, channel := range m.channels {
		units[c] = max(math.Sqrt(detectors[c].meanNoise), 1e-4*float64(vec.Max(channel.F32)-vec.Min(channel.F32)), 1e-18)
	}
	for c, channel := range m.channels {
		// A channel without noise, such as one that counted no photon, must not make the mixing look singular.
		units[c] = max(units[c], slices.Max(units)/mostUnequal)
		vec.Affine(channel.F32, channel.F32, float32(1/units[c]), float32(-detectors[c].Dark/units[c]))
	}
	return units
}

// background is above zero in and next to the places where all channels of a standardised m are
// at the dark level, where their sum has the given noise variance.
func (m *sample) background(variance float64) *raster.Image {
	const smoothing, reach = 1.5, 4
	out := m.channels[0].Blank(len(m.invalid), 0)
	var arena raster.Arena
	for w := range m.invalid {
		release := arena.Scope()
		darkness := arena.Plane(out.Width, out.Height)
		clear(darkness.Pix)
		for c := range m.channels {
			vec.Sub(darkness.Pix, darkness.Pix, m.plane(c, w).Pix)
		}
		// The smoothing leaves a fifth of the noise, so this is two and a half times what is left.
		darkness = darkness.Blur(smoothing, &arena)
		ramp(darkness.Pix, darkness.Pix, 1, float32(0.5*math.Sqrt(variance)))
		out.Write(darkness.Filter(slices.Repeat([]float32{1}, reach+1), &arena), w, image.Point{}, out.Bounds(), nil)
		release()
	}
	return out
}

// removeSpikes replaces the hot pixels and cosmic rays in one window of channel c, which would pass for a dye
// that leaks nowhere. They stand higher above their neighbours than optics or noise allow. All channels are
// changed alike, so that the mixing holds if one was a real spot.
func (m *sample) removeSpikes(c, window int, d detector) {
	const sigmas = 6
	p, dark := m.plane(c, window), float32(d.Dark)
	if min(p.W, p.H) < 2 {
		return
	}
	least := float32(sigmas * max(math.Sqrt(d.Floor), sigmas*d.Gain))
	for at, v := range p.Pix {
		if v-dark <= least || at > 0 && v-dark <= 2*(p.Pix[at-1]-dark) {
			continue
		}
		// Beyond an edge, the neighbour on the other side stands in.
		x, y := at%p.W, at/p.W
		across, down := [2]int{abs(x - 1), p.W - 1 - abs(p.W-2-x)}, [2]int{abs(y - 1), p.H - 1 - abs(p.H-2-y)}
		around := max(p.At(across[0], y), p.At(across[1], y), p.At(x, down[0]), p.At(x, down[1]))
		if v-dark > 2*(around-dark) && float64(v-around) > sigmas*math.Sqrt(d.Variance(v)) {
			for channel := range m.channels {
				other := m.plane(channel, window)
				other.Pix[at] = other.At(across[0], y)
			}
		}
	}
}

func abs(v int) int { return max(v, -v) }

// chromaIsSubsampled reports whether an RGB sample has its colour at less than full resolution, as JPEG and
// a colour camera leave it. The finest noise is then grey: it has the same sign in red as in green.
func (m *sample) chromaIsSubsampled() bool {
	var arena raster.Arena
	highPass, agree, differ := []float32{0.5, -0.25}, 0, 0
	for w := range m.invalid {
		release := arena.Scope()
		red, green := m.plane(0, w).Filter(highPass, &arena), m.plane(1, w).Filter(highPass, &arena)
		for p, v := range red.Pix {
			if product := v * green.Pix[p]; product > 0 {
				agree++
			} else if product < 0 {
				differ++
			}
		}
		release()
	}
	return 5*agree > 6*differ
}

// mark sets marks to 1 where values reach level.
func mark(marks, values []float32, level float32) {
	if vec.Max(values) < level {
		return
	}
	for p, v := range values {
		if v >= level {
			marks[p] = 1
		}
	}
}
