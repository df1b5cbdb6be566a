package samples

import (
	"context"
	"image"
	"math"
	"math/rand/v2"

	"imgsep/imgio/raster"
	"imgsep/internal/optics"
	"imgsep/internal/vec"
)

// Slide returns a real slide, stained with haematoxylin and DAB. Being real, it has no truths.
func Slide(ctx context.Context, size image.Point) (*Scene, error) {
	s := newStudio(ctx, size, image.Pt(512, 512))
	return s.finish(&Scene{Inputs: []*raster.Image{s.picture("slide.png", []string{"slide.png"}, 0, s.size)}})
}

// WholeSlide returns the tissue of Slide as a round section, with bare glass around it.
func WholeSlide(ctx context.Context, size image.Point) (*Scene, error) {
	const glass = 0.96
	s := newStudio(ctx, size, image.Pt(1536, 1024))
	tissue := s.picture("slide.png", []string{"slide.png"}, 0, s.size)
	slide := s.render(tissue.Shape(), optics.Camera{}, func(dst []raster.Plane, at image.Point, _ *raster.Arena) {
		for c, p := range dst {
			tissue.Read(p, c, at, nil)
			for i, v := range p.Pix {
				radius := math.Hypot(2*float64(at.X+i%p.W)/float64(s.size.X)-1, 2*float64(at.Y+i/p.W)/float64(s.size.Y)-1)
				p.Pix[i] = glass + float32(min(max(100*(0.85-radius), 0), 1))*(v-glass)
			}
		}
	})
	return s.finish(&Scene{Inputs: []*raster.Image{slide}, Scanned: true})
}

// Dyes returns one 16-bit image of drawn cells whose four channels leak into each other, with photon noise and
// a camera's offset. The truths are the dyes, without the offset: nuclei, membranes, vesicles and fibres.
func Dyes(ctx context.Context, size image.Point) (*Scene, error) {
	return DyesMixedBy(ctx, size, [][]float64{{1, 0.12, 0, 0}, {0.45, 1, 0.18, 0}, {0.1, 0.4, 1, 0.15}, {0, 0.08, 0.5, 1}})
}

// DyesMixedBy is Dyes with a channel for each row of the square matrix mixing. Every four dyes mark other cells.
func DyesMixedBy(ctx context.Context, size image.Point, mixing [][]float64) (*Scene, error) {
	s := newStudio(ctx, size, image.Pt(512, 512))
	scene := &Scene{Mixing: mixing}
	parts := []func(cell, canvas){cell.nucleus, cell.membrane, cell.vesicles, cell.fibres}
	var dyes []optics.Source
	for i := range mixing {
		drawn := culture(parts[i%len(parts)], i/len(parts))
		dye := s.render(s.shape(1, raster.Uint16), optics.Camera{}, drawn.Blurred(0.8))
		scene.Truths, dyes = append(scene.Truths, dye), append(dyes, optics.Picture(dye, nil))
	}
	const photons, offset = 4000, 0.01 // photons at white
	stack := s.shape(len(dyes), raster.Uint16)
	stack.Bands = true
	scene.Inputs = append(scene.Inputs, s.render(stack, optics.Camera{}, func(dst []raster.Plane, at image.Point, arena *raster.Arena) {
		random := randomAt(at, 1)
		for c, p := range dst {
			optics.Sum(scene.Mixing[c], dyes...)(dst[c:c+1], at, arena)
			for i, v := range p.Pix {
				p.Pix[i] += offset + float32(math.Sqrt(float64(v)/photons+1e-7)*random.NormFloat64())
			}
		}
	}))
	return s.finish(scene)
}

func randomAt(p image.Point, stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(p.X)<<32^uint64(uint32(p.Y)), stream))
}

// cellPitch is the distance between the cells of a culture. None reaches farther than that from its place.
const cellPitch = 96

// culture returns the source that shows one part of every cell. A cell's place alone decides its looks, so tiles agree.
// Each field shows a different region of the culture.
func culture(part func(cell, canvas), field int) optics.Source {
	return func(dst []raster.Plane, at image.Point, _ *raster.Arena) {
		p, at := dst[0], at.Add(image.Pt(maxSide, maxSide).Mul(field))
		clear(p.Pix)
		for j := at.Y/cellPitch - 1; j <= (at.Y+p.H)/cellPitch+1; j++ {
			for i := at.X/cellPitch - 1; i <= (at.X+p.W)/cellPitch+1; i++ {
				c := cell{Rand: randomAt(image.Pt(i, j), 0)}
				c.x, c.y = cellPitch*(float64(i)+c.between(0.25, 0.75)), cellPitch*(float64(j)+c.between(0.25, 0.75))
				c.radius, c.turn = c.between(28, 42), c.between(0, 2*math.Pi)
				part(c, canvas{p, at})
			}
		}
		vec.Clamp(p.Pix, p.Pix, 0, 0.65)
	}
}

type cell struct {
	*rand.Rand
	x, y, radius, turn float64
}

func (c cell) between(lo, hi float64) float64 { return lo + (hi-lo)*c.Float64() }

// at returns the point in the given direction, at a share of the way from the middle to the outline.
func (c cell) at(angle, share float64) (x, y float64) {
	r := share * c.radius * (1 + 0.2*math.Cos(2*(angle-c.turn)) + 0.08*math.Cos(3*angle+5*c.turn))
	return c.x + r*math.Cos(angle), c.y + r*math.Sin(angle)
}

func (c cell) nucleus(on canvas) {
	on.spot(c.x, c.y, 0.36*c.radius, c.between(0.25, 0.4))
	for range 14 {
		x, y := c.at(c.between(0, 2*math.Pi), c.between(0, 0.26))
		on.spot(x, y, c.between(1, 2.5), 0.1)
	}
}

func (c cell) membrane(on canvas) {
	strength := c.between(0.08, 0.14)
	for angle := 0.0; angle < 2*math.Pi; angle += 1 / c.radius {
		x, y := c.at(angle, 1)
		on.spot(x, y, 1.3, strength*(1.2+0.5*math.Sin(4*angle+c.turn)))
	}
}

func (c cell) vesicles(on canvas) {
	for range 12 + c.IntN(25) {
		x, y := c.at(c.between(0, 2*math.Pi), c.between(0.4, 0.9))
		on.spot(x, y, c.between(1, 2.6), c.between(0.25, 0.6))
	}
}

func (c cell) fibres(on canvas) {
	for range 9 {
		start, bend, strength := c.between(0, 2*math.Pi), c.between(-1.5, 1.5), c.between(0.1, 0.22)
		for share := 0.3; share < 0.95; share += 0.7 / c.radius {
			x, y := c.at(start+bend*share*share, share)
			on.spot(x, y, 0.8, strength)
		}
	}
}

// canvas is a tile, and the place of its corner.
type canvas struct {
	raster.Plane
	corner image.Point
}

// spot adds a disc with a soft edge.
func (c canvas) spot(x, y, radius, strength float64) {
	x, y = x-float64(c.corner.X), y-float64(c.corner.Y)
	reach := radius + 1
	for j := max(int(y-reach), 0); j < min(int(y+reach)+1, c.H); j++ {
		for i := max(int(x-reach), 0); i < min(int(x+reach)+1, c.W); i++ {
			cover := radius + 0.5 - math.Hypot(float64(i)-x, float64(j)-y)
			c.Pix[j*c.W+i] += float32(strength * min(max(cover, 0), 1))
		}
	}
}
