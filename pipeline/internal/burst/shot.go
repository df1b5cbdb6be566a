package burst

import (
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/camera"
)

// shot is an input, and what turns its values into light at the first one's exposure.
type shot struct {
	index      int
	input      *raster.Image
	curve      raster.Curve
	tone       *raster.Tone
	saturation float32   // the light from which it may be clipped
	gains      []float32 // its exposure against the first shot, for each channel
}

// usualCurve returns the tone curve that is first assumed of input.
func usualCurve(input *raster.Image) raster.Curve {
	if input.Bands {
		return raster.Linear
	}
	return camera.Curves(input)[0]
}

func newShot(index int, input *raster.Image, curve raster.Curve) *shot {
	return &shot{index, input, curve, curve.Tone(), camera.Saturation(input, curve), slices.Repeat([]float32{1}, input.Channels)}
}

// calibrate brings light to the first shot's exposure.
func (s *shot) calibrate(light picture) {
	for c, p := range light {
		vec.Scale(p.Pix, p.Pix, 1/s.gains[c])
	}
}

// maskClipped fades mask to 0 where a channel of the calibrated light reaches saturation.
func (s *shot) maskClipped(mask raster.Plane, light picture, arena *raster.Arena) {
	const fadeFrom = 0.92 // of the saturation level
	if !camera.Clips(s.input) {
		return
	}
	defer arena.Scope()()
	below := arena.Plane(mask.W, mask.H)
	for c, p := range light {
		copy(below.Pix, p.Pix)
		vec.Mul(mask.Pix, mask.Pix, ramp(below, s.saturation/s.gains[c], fadeFrom*s.saturation/s.gains[c]).Pix)
	}
}

// frame is a reduced copy of a shot.
type frame struct {
	light picture
	// seen is 1 where the light is real, and unclipped where it is also below white.
	seen, unclipped raster.Plane
}

// sizeWithin returns size, reduced if it has more than the given pixels.
func sizeWithin(size image.Point, pixels int) image.Point {
	scale := min(max(math.Sqrt(float64(pixels)/float64(size.X*size.Y)), smallestSide/float64(min(size.X, size.Y))), 1)
	return image.Pt(int(math.Round(scale*float64(size.X))), int(math.Round(scale*float64(size.Y))))
}

// reduced returns the shot stretched to size.
func (s *shot) reduced(size image.Point) frame {
	// Block means alias, and what that leaves of a finely textured scene outweighs a faint reflection. So they go only part of the way.
	k := max(min(s.input.Width/size.X, s.input.Height/size.Y)/2, 1)
	rest := s.input.Bounds().Size().Div(k)
	stretched := func(p raster.Plane) raster.Plane {
		if rest == size {
			return p
		}
		// Blocks leave out the last few pixels, which must not shift the rest.
		dst := raster.NewPlane(size.X, size.Y)
		p.ResizeTile(dst, image.Point{}, raster.Extent{X: float64(size.X*rest.X*k) / float64(s.input.Width), Y: float64(size.Y*rest.Y*k) / float64(s.input.Height)}, nil)
		return dst
	}
	f := frame{seen: filled(size.X, size.Y, 1)}
	for _, channel := range s.input.Split() {
		f.light = append(f.light, stretched(channel.Reduce(k, s.tone)[0]))
	}
	if s.input.Alpha != nil {
		f.seen = ramp(stretched(s.input.Alpha.Reduce(k, nil)[0]).Blur(1, nil), 0.97, 0.99)
	}
	f.unclipped = f.seen.Clone()
	s.maskClipped(f.unclipped, f.light, nil)
	return f
}
