// Package patches turns images into observations for ICA, and back.
//
// Photographs are correlated with each other, but their small patches are not once
// each has lost its mean. So a fit looks at patches, at every scale, and is applied to pixels.
// [Cut] gives the patches to fit on, and a [Pyramid] is the way back to an image.
package patches

import (
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// Side is the width and height of a patch, in the pixels of its scale.
const Side = 4

// smallestScale is the least width and height that still holds useful patches.
const smallestScale = 2*Side + 1

// maxInvalid is the share of invalid pixels that a patch may hold. It is above zero
// so that one glint does not cost a coarse scale a large part of the frame.
const maxInvalid = 0.004

// Scale is the patches of one size. Every innermost slice has a value for each patch.
type Scale struct {
	// Level is how often the images were halved.
	Level int
	// Covariance holds entry i,j of each patch's covariance between the inputs at index
	// i*inputs+j. It is all that a fit needs of the patch.
	Covariance [][]float32
	// Mean is the brightness that the patch has in each input.
	Mean [][]float32
	// Observation is one zero-mean value of the patch in each input.
	Observation [][]float32
	// X and Y place the patch in the frame, from -1 to 1. Channel is its colour channel.
	X, Y, Channel []float32
}

// Len returns the number of patches.
func (s *Scale) Len() int { return len(s.X) }

// Options adjust Cut.
type Options struct {
	// Spoilt marks with 1, for each channel, the pixels that must not steer a fit, such
	// as clipped or transparent ones. Patches that touch them are left out.
	Spoilt []raster.Plane
	// Limit bounds the patches of a scale and channel; rows of them are skipped evenly. Zero keeps all.
	Limit int
	// Margin is how many pixels are left out along each edge of the frame.
	Margin int
	// Finest is the level of the first scale.
	Finest int
	// Tone decodes the images before they are cut.
	Tone *raster.Tone
	// Gains, if set, has a plane for each image, of its size, by which it is multiplied once it is decoded.
	Gains []raster.Plane
	// Detrend has a patch lose its slope as well as its mean. A weight that changes across a patch adds a slope to it.
	Detrend bool
}

// Cut returns the patches of images of one size and number of channels, at every
// scale from fine to coarse. A patch loses its mean by being taken as the
// differences between its neighbouring pixels. Planes for the work come from arena.
// Images under 9 pixels a side have no scales.
func Cut(images []*raster.Image, opts Options, arena *raster.Arena) []Scale {
	inner := images[0].Bounds().Inset(opts.Margin)
	w, h := inner.Dx(), inner.Dy()
	var scales []Scale
	for level := opts.Finest; min(w, h)>>level >= smallestScale; level++ {
		scales = append(scales, Scale{Level: level})
	}
	for c := range images[0].Channels {
		release := arena.Scope()
		planes := arena.Planes(len(images), w, h)
		for i, m := range images {
			m.Read(planes[i], c, inner.Min, opts.Tone)
			if opts.Gains != nil {
				for y := range h {
					vec.Mul(planes[i].Row(y), planes[i].Row(y), opts.Gains[i].Row(y + opts.Margin)[opts.Margin:])
				}
			}
		}
		if opts.Spoilt != nil {
			planes = append(planes, arena.Plane(w, h))
			opts.Spoilt[c].Read(planes[len(images)], inner.Min)
		}
		for s := range scales {
			k := 2
			if s == 0 {
				k = 1 << opts.Finest
			}
			for i := 0; k > 1 && i < len(planes); i++ {
				planes[i] = planes[i].Reduce(k, arena)
			}
			across, down := (planes[0].W-1)/Side, (planes[0].H-1)/Side
			rows := down
			if opts.Limit > 0 {
				rows = min(down, max(opts.Limit/across, 1))
			}
			if c == 0 {
				scales[s].reserve(len(images), rows*across*images[0].Channels)
			}
			for row := range rows {
				y := (2*row + 1) * down / (2 * rows) * Side
				scales[s].cutRow(planes, y, c, images[0].Bounds().Max, opts, arena)
			}
		}
		release()
	}
	kept := scales[:0]
	for _, s := range scales {
		if s.Len() > 0 {
			s.mirror()
			kept = append(kept, s)
		}
	}
	return kept
}

func (s *Scale) reserve(inputs, patches int) {
	column := func() []float32 { return make([]float32, 0, patches) }
	s.Covariance = make([][]float32, inputs*inputs)
	for i := range inputs {
		for j := range i + 1 {
			s.Covariance[i*inputs+j] = column()
		}
		s.Mean, s.Observation = append(s.Mean, column()), append(s.Observation, column())
	}
	s.X, s.Y, s.Channel = column(), column(), column()
}

// mirror lets the upper triangle of the covariances share the lower one.
func (s *Scale) mirror() {
	n := len(s.Mean)
	for i := range n {
		for j := range i {
			s.Covariance[j*n+i] = s.Covariance[i*n+j]
		}
	}
}

// cutRow adds the patches whose top row is y. A plane after those of the inputs marks invalid pixels.
func (s *Scale) cutRow(planes []raster.Plane, y, channel int, frame image.Point, opts Options, arena *raster.Arena) {
	defer arena.Scope()()
	n, w := len(s.Mean), planes[0].W
	strips, dx, dy := make([]raster.Plane, len(planes)), make([]raster.Plane, len(planes)), make([]raster.Plane, len(planes))
	for i, p := range planes {
		strips[i] = raster.Plane{W: w, H: Side + 1, Pix: p.Pix[y*w : (y+Side+1)*w]}
		dx[i], dy[i] = strips[i].Gradient(arena)
	}
	usable := make([]int, 0, (w-1)/Side)
	invalid := arena.Plane(w/Side, 1)
	clear(invalid.Pix)
	if len(planes) > n {
		// A difference reaches one pixel past the patch.
		for _, d := range []raster.Plane{dx[n], dy[n]} {
			vec.Abs(d.Pix, d.Pix)
		}
		vec.Add(dx[n].Pix, dx[n].Pix, dy[n].Pix)
		vec.Add(dx[n].Pix, dx[n].Pix, strips[n].Pix)
		invalid = dx[n].Reduce(Side, arena)
	}
	size, margin := float32(int(1)<<s.Level), float32(opts.Margin)
	for x := range cap(usable) {
		if invalid.Pix[x] <= maxInvalid {
			usable = append(usable, x)
			s.X = append(s.X, ((float32(x)*Side+Side/2+0.5)*size+margin)*2/float32(frame.X)-1)
			s.Y = append(s.Y, ((float32(y)+Side/2+0.5)*size+margin)*2/float32(frame.Y)-1)
			s.Channel = append(s.Channel, float32(channel))
		}
	}
	gather := func(column *[]float32, values []float32, stride int) {
		grown := *column
		for _, x := range usable {
			grown = append(grown, values[x*stride])
		}
		*column = grown
	}
	product, slopes := arena.Plane(w, Side), make([][2][]float32, n)
	for i := range n {
		if opts.Detrend {
			slopes[i] = [2][]float32{dx[i].Reduce(Side, arena).Pix, dy[i].Reduce(Side, arena).Pix}
		}
		for j := range i + 1 {
			vec.Mul(product.Pix, dx[i].Pix, dx[j].Pix)
			vec.MulAdd(product.Pix, dy[i].Pix, dy[j].Pix)
			release := arena.Scope()
			means := product.Reduce(Side, arena).Pix
			for d := 0; opts.Detrend && d < 2; d++ {
				vec.Mul(product.Pix[:len(means)], slopes[i][d], slopes[j][d])
				vec.Sub(means, means, product.Pix)
			}
			gather(&s.Covariance[i*n+j], means, 1)
			release()
		}
		gather(&s.Mean[i], strips[i].Reduce(Side, arena).Pix, 1)
		gather(&s.Observation[i], [2]raster.Plane{dx[i], dy[i]}[y/Side%2].Row(1)[1:], Side)
	}
}

// Weights returns the reciprocal of each patch's energy plus floor times the mean energy. Pooled by these
// weights, a strong patch counts little more than a middling one, so that a faint layer shows.
func (s *Scale) Weights(floor float64) []float32 {
	n := len(s.Mean)
	weights := make([]float32, s.Len())
	for i := range n {
		vec.Add(weights, weights, s.Covariance[i*n+i])
	}
	vec.AddScalar(weights, weights, float32(floor*vec.Sum(weights)/float64(len(weights)))+1e-20)
	vec.Reciprocal(weights, weights)
	return weights
}

// Count returns the number of patches in all scales.
func Count(scales []Scale) int {
	total := 0
	for _, s := range scales {
		total += s.Len()
	}
	return total
}

// Observations returns about limit or fewer observation vectors, drawn evenly from the
// scales, as a row-major matrix with a row for each input. A limit of zero keeps all.
func Observations(scales []Scale, limit int) (values []float64, count int) {
	if len(scales) == 0 {
		return nil, 0
	}
	for i := range scales[0].Observation {
		for _, s := range scales {
			step := 1
			if limit > 0 {
				step = (s.Len()*len(scales) + limit - 1) / limit
			}
			for p := 0; p < s.Len(); p += step {
				values = append(values, float64(s.Observation[i][p]))
			}
		}
	}
	return values, len(values) / len(scales[0].Observation)
}
