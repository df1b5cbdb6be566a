package samples

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/optics"
	"imgsep/internal/vec"
)

// The slices of Stack, and how many to either side of each reach it with their light.
const (
	stackSlices = 12
	stackReach  = 6
)

// Stack returns the slices of a 16-bit widefield z-stack of drawn cells, with photon noise and a camera's offset.
// Its truths are the same slices with no blur and no noise. Its Bead is off centre, and has the offset and noise too.
func Stack(ctx context.Context, size image.Point) (*Scene, error) {
	s := newStudio(ctx, size, image.Pt(256, 256))
	const photons, offset = 20000, 0.005 // photons at white
	// A Gaussian beam widens with the distance from its focus.
	beam := func(source optics.Source, defocus int) optics.Source {
		return scaled(1.0/(2*stackReach+1), source.Blurred(math.Hypot(1.2, 0.9*float64(defocus))))
	}
	record := func(shape raster.Shape, light optics.Source, noisy bool) *raster.Image {
		stream := s.shots
		return s.render(shape, optics.Camera{}, func(dst []raster.Plane, at image.Point, arena *raster.Arena) {
			light(dst, at, arena)
			if random := randomAt(at, stream); noisy {
				for i, v := range dst[0].Pix {
					dst[0].Pix[i] += float32(math.Sqrt(float64(v)/photons+1e-8) * random.NormFloat64())
				}
			}
			vec.AddScalar(dst[0].Pix, dst[0].Pix, offset)
		})
	}
	// The specimen goes on above and below the stack. Its slices take turns to show fibres and vesicles.
	var specimen []optics.Source
	for z := range stackSlices + 2*stackReach {
		part := []func(cell, canvas){cell.fibres, cell.vesicles, cell.vesicles}[z%3]
		specimen = append(specimen, optics.Picture(s.render(s.shape(1, raster.Uint16), optics.Camera{}, culture(part, z).Blurred(0.6)), nil))
	}
	scene := &Scene{}
	for z := range stackSlices {
		var beams []optics.Source
		var weights []float64
		for dz, slice := range specimen[z : z+2*stackReach+1] {
			beams, weights = append(beams, beam(slice, dz-stackReach)), append(weights, 1)
		}
		scene.Inputs = append(scene.Inputs, record(s.shape(1, raster.Uint16), optics.Sum(weights, beams...), true))
		scene.Truths = append(scene.Truths, record(s.shape(1, raster.Uint16), specimen[z+stackReach], false))
	}
	point := func(dst []raster.Plane, at image.Point, _ *raster.Arena) {
		clear(dst[0].Pix)
		canvas{dst[0], at}.spot(22, 26, 0.5, 100)
	}
	for dz := -stackReach; dz <= stackReach; dz++ {
		scene.Bead = append(scene.Bead, record(raster.Shape{Width: 48, Height: 48, Channels: 1, Depth: raster.Uint16}, beam(point, dz), true))
	}
	return s.finish(scene)
}
