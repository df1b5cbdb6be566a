package unmix

import (
	"context"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/camera"
	"imgsep/pipeline/internal/method"
)

// copyPixels bounds the size of the reduced copies that a fit works on.
const copyPixels = 450_000

// overviewPixels bounds them among more shots than any fit takes, whose copies only choose and weigh the shots.
const overviewPixels = copyPixels / 8

// shots are images with the same colours. Each motion maps the frame of the first to that of its own image.
type shots struct {
	images  []*raster.Image
	motions []raster.Homography
	// flows, if set, holds what each shot needs beyond its motion where the scene is near.
	flows []*raster.Field
}

// photos is the frontEnd of shots, seen from the frame of the first.
type photos struct {
	shots
	// inputs is the index of each shot among those that the user gave.
	inputs []int
	// captures is what the camera said of each shot, or nil.
	captures []method.Capture
	// noOptics keeps a fit from trying a pane or a tone mapping.
	noOptics bool
	// copies are the shots in that frame, k times smaller, without outliers and still encoded. reduce makes them.
	copies []*raster.Image
	k      int
	// averagedAs is the curve in whose light the copies were resampled.
	averagedAs raster.Curve
	// invalid marks with 1, for each colour of the copies, where any shot is clipped, transparent or absent.
	invalid []raster.Plane
	// ignored, unless it is empty, marks further pixels of the copies as invalid.
	ignored raster.Plane
	// finest is the level of the first scale that is cut into patches.
	finest int
	// secondShare is the least secondAxisShare under any curve, which screen sets.
	secondShare float64
	arena       raster.Arena
}

func newPhotos(s shots, inputs []int) *photos {
	first, rule := s.images[0], raster.Reduction{Pixels: copyPixels, EvenFrom: 2}
	if len(s.images) > mostShots {
		rule.Pixels = overviewPixels
	}
	k := rule.Factor(first.Bounds())
	// A shot of lower resolution lacks the finest detail of the first, which would pass for a weaker layer.
	for _, h := range s.motions {
		x0, y0 := h.Apply(0, 0)
		x1, y1 := h.Apply(float64(first.Width), float64(first.Height))
		if coarser := math.Hypot(float64(first.Width), float64(first.Height)) / math.Hypot(x1-x0, y1-y0); coarser > 1.25 {
			k = max(k, 2*int(math.Round(min(coarser, 8))))
		}
	}
	for _, m := range s.images {
		for k > 1 && (min(first.Width, first.Height)/k < 64 || min(m.Width, m.Height)/k < 16) {
			k = max(k-2, 1) // a narrow strip has no scale to lose
		}
	}
	return &photos{shots: s, inputs: inputs, k: k}
}

// unmoved returns all of images, as shots that lie on each other.
func unmoved(images []*raster.Image) *photos {
	return newPhotos(shots{images: images, motions: slices.Repeat([]raster.Homography{raster.Identity}, len(images))}, indices(len(images)))
}

// subset returns some of the shots. The first of them must be shot 0, which gives the frame.
func (p *photos) subset(chosen []int) *photos {
	few := newPhotos(shots{images: pick(p.images, chosen), motions: pick(p.motions, chosen)}, pick(p.inputs, chosen))
	few.noOptics = true // only a polynomial can be extended to the other shots
	return few
}

func (s shots) curves() []raster.Curve { return camera.Curves(s.images[0]) }

func (s shots) colours() int { return s.images[0].Channels }

// moved reports whether shot i must be resampled to lie on the first.
func (s shots) moved(i int) bool { return s.mapping(i) != raster.Mapping{H: raster.Identity} }

// mapping takes the frame of the first shot to that of shot i.
func (s shots) mapping(i int) raster.Mapping {
	if s.flows == nil {
		return raster.Mapping{H: s.motions[i]}
	}
	return raster.Mapping{H: s.motions[i], Local: s.flows[i]}
}

// exposures returns that of each shot, or nil unless the camera states them all.
func (p *photos) exposures() []float64 {
	exposures := each(p.captures, func(c method.Capture) float64 { return c.Exposure })
	if len(exposures) == 0 || slices.ContainsFunc(exposures, func(e float64) bool { return !(e > 0 && e < math.MaxFloat32) }) {
		return nil
	}
	return exposures
}

// shifted reports whether any shot moved by over a pixel. The four pictures of a polarisation sensor lie closer than that.
func (s shots) shifted() bool {
	return slices.ContainsFunc(s.motions, func(h raster.Homography) bool { return h.Distance(raster.Identity, s.images[0].Bounds()) > 1 })
}

// averageAs makes the copies again if they were averaged in quite another light than that of curve.
func (p *photos) averageAs(ctx context.Context, curve raster.Curve) error {
	if !slices.Equal(p.copies, p.images) && (curve == raster.Linear) != (p.averagedAs == raster.Linear) {
		return p.reduce(ctx, curve)
	}
	return nil
}

// reduce makes the copies, averaging and interpolating the light that curve gives.
func (p *photos) reduce(ctx context.Context, curve raster.Curve) error {
	frame := image.Rect(0, 0, p.images[0].Width/p.k, p.images[0].Height/p.k)
	p.averagedAs, p.copies = curve, make([]*raster.Image, len(p.images))
	p.invalid = raster.NewPlanes(p.colours(), frame.Dx(), frame.Dy())
	for _, invalid := range p.invalid {
		copy(invalid.Pix, p.ignored.Pix)
	}
	tone := curve.Tone()
	if err := par.Each(ctx, len(p.images), func(i int) { p.copies[i] = p.copyOf(ctx, i, frame, tone) }); err != nil {
		return err
	}
	bands := raster.Tiles(frame, frame.Dx(), 64)
	return par.With(ctx, len(bands), func(arena *raster.Arena, b int) {
		for i := range p.images {
			p.markInvalid(i, bands[b], arena)
		}
	})
}

// copyOf returns the copy of shot i, or nil if ctx has ended.
func (p *photos) copyOf(ctx context.Context, i int, frame image.Rectangle, tone *raster.Tone) *raster.Image {
	m := p.images[i].WithoutOutliers()
	if p.k == 1 && !p.moved(i) && m.Bounds() == frame {
		return m
	}
	// Block means alias, so a shot is moved before the last halving.
	last := 1
	if p.moved(i) {
		last = min(p.k, 2)
	}
	planes := m.Reduce(p.k/last, tone)
	motion := p.mapping(i).Reduced(p.k / last)
	tiled := raster.NewTiled(func(dst []*raster.Image, tile image.Rectangle, arena *raster.Arena) {
		warped := arena.Planes(len(planes), tile.Dx()*last, tile.Dy()*last)
		motion.WarpPlanes(warped, tile.Min.Mul(last), planes, arena)
		for c, plane := range warped {
			dst[0].Write(plane.Reduce(last, arena), c, image.Point{}, dst[0].Bounds(), tone)
		}
	}, raster.Shape{Width: frame.Dx(), Height: frame.Dy(), Channels: m.Channels, Depth: raster.Float32})
	tiled.Tiles = raster.Tiles(frame, 256, 64)
	moved, err := tiled.Render(ctx)
	if err != nil {
		return nil
	}
	return moved[0]
}

// reduceAll returns images k times smaller, indexed by image and then colour.
func reduceAll(images []*raster.Image, k int, tone *raster.Tone) [][]raster.Plane {
	return each(images, func(m *raster.Image) []raster.Plane { return m.Reduce(k, tone) })
}

func (p *photos) invalidReduced(k int) []raster.Plane {
	return each(p.invalid, func(mask raster.Plane) raster.Plane { return mask.Reduce(k, nil) })
}

// thumbnailFactor returns how many times the copies can be reduced and keep a fair picture.
func (p *photos) thumbnailFactor() int { return max(min(p.copies[0].Width, p.copies[0].Height)/96, 1) }

// markInvalid adds shot i's invalid pixels in a band of the copies.
func (p *photos) markInvalid(i int, band image.Rectangle, arena *raster.Arena) {
	defer arena.Scope()()
	absent := p.absence(i, band, p.k, 2, arena)
	values := arena.Plane(band.Dx(), band.Dy())
	for c, invalid := range p.invalid {
		marks := invalid.Pix[band.Min.Y*invalid.W : band.Max.Y*invalid.W]
		if camera.Clips(p.images[i]) {
			p.copies[i].Read(values, c, band.Min, nil)
			ramp(values.Pix, values.Pix, 1e4, -1e4*camera.ClipLevel)
			vec.Add(marks, marks, values.Pix)
		}
		if absent.Pix != nil {
			vec.AddScaled(marks, 100, absent.Pix)
		}
		vec.Clamp(marks, marks, 0, 1)
	}
}

// absence returns how far shot i is missing, from 0 to 1, on an area of the frame reduced k times:
// outside its own frame, fading in over feather samples, and where it is transparent.
// If it is missing nowhere, absence returns an empty plane.
func (s shots) absence(i int, area image.Rectangle, k int, feather float64, arena *raster.Arena) raster.Plane {
	m := s.images[i]
	motion := s.motions[i].Mul(raster.Scaling(float64(k), float64(k)))
	// A shot that moved by under a pixel lacks nothing worth the name.
	slack := 0.0
	if s.motions[i].Distance(raster.Identity, s.images[0].Bounds()) < 1 {
		slack = feather*float64(k) + 1
	}
	outside := func(x, y int) float64 {
		u, v := motion.Apply(float64(x), float64(y))
		inside := min(u, v, float64(m.Width-1)-u, float64(m.Height-1)-v) + slack
		return min(max(1-inside/(feather*float64(k)), 0), 1)
	}
	last := area.Max.Sub(image.Pt(1, 1))
	rowOutside := func(y int) bool { return outside(area.Min.X, y)+outside(last.X, y) > 0 }
	if m.Alpha == nil && !rowOutside(area.Min.Y) && !rowOutside(last.Y) {
		return raster.Plane{}
	}
	absent := arena.Plane(area.Dx(), area.Dy())
	clear(absent.Pix)
	for y := range absent.H {
		row := absent.Row(y)
		if m.Alpha != nil {
			for x := range row {
				u, v := motion.Apply(float64(area.Min.X+x), float64(area.Min.Y+y))
				m.Alpha.ReadRow(row[x:x+1], 0, min(max(int(u+0.5), 0), m.Width-1), min(max(int(v+0.5), 0), m.Height-1), nil)
				row[x] = max(1-2*row[x], 0) // a translucent pixel still has its colour
			}
		}
		// The covered area is convex, so a row can leave it only at its ends.
		for _, end := range [2]struct{ x, step int }{{0, 1}, {absent.W - 1, -1}} {
			for x := end.x; x >= 0 && x < absent.W; x += end.step {
				share := outside(area.Min.X+x, area.Min.Y+y)
				if share == 0 {
					break
				}
				row[x] = max(row[x], float32(share))
			}
		}
	}
	return absent
}
