package raster

import (
	"image"
	"math"
	"slices"

	"imgsep/internal/vec"
)

// Warp fills dst, a plane for each channel, with src as seen from the fixed frame of m: the tile
// whose corner is at. Samples are decoded by tone and then interpolated, about as sharply as by
// Lanczos-4, so they may overshoot. Beyond src its edge repeats. Wide tiles are the fastest.
func (m Mapping) Warp(dst []Plane, at image.Point, src *Image, tone *Tone, arena *Arena) {
	m.warp(dst, at, src.Bounds(), func(p Plane, c int, at image.Point) { src.Read(p, c, at, tone) }, arena)
}

// WarpMean returns the tile area of the mean of src's encoded channels as seen from the fixed frame of m, on a plane from arena.
func (m Mapping) WarpMean(src *Image, area image.Rectangle, arena *Arena) Plane {
	dst := arena.Plane(area.Dx(), area.Dy())
	m.warp([]Plane{dst}, area.Min, src.Bounds(), func(p Plane, _ int, at image.Point) {
		defer arena.Scope()()
		spare := arena.Plane(p.W, 1).Pix
		p.fillClamped(at, src.Width, src.Height, func(row []float32, x, y int) { src.readMean(row, spare, x, y, nil) })
	}, arena)
	return dst
}

// WarpPlanes is Warp from planes.
func (m Mapping) WarpPlanes(dst []Plane, at image.Point, src []Plane, arena *Arena) {
	m.warp(dst, at, image.Rect(0, 0, src[0].W, src[0].H), func(p Plane, c int, at image.Point) { src[c].Read(p, at) }, arena)
}

// Warp returns the tile area of p as seen from the fixed frame of m, on a plane from arena.
func (p Plane) Warp(m Mapping, area image.Rectangle, arena *Arena) Plane {
	dst := arena.Plane(area.Dx(), area.Dy())
	m.WarpPlanes([]Plane{dst}, area.Min, []Plane{p}, arena)
	return dst
}

func (m Mapping) warp(dst []Plane, at image.Point, bounds image.Rectangle, read func(Plane, int, image.Point), arena *Arena) {
	if step, whole := m.H.wholeShift(); whole && m.Local == nil {
		for c, p := range dst {
			read(p, c, at.Add(step))
		}
		return
	}
	if arena == nil {
		arena = new(Arena)
	}
	defer arena.Scope()()
	t := m.tile(image.Rect(0, 0, dst[0].W, dst[0].H).Add(at), arena)
	shape := t.shape()
	window := shape.window(bounds)
	t.h = Translation(-float64(window.Min.X), -float64(window.Min.Y)).Mul(t.h)
	if shape.mirrored {
		t.h = Mirror(window.Dx()).Mul(t.h)
	}
	src := arena.Planes(len(dst), window.Dx(), window.Dy())
	for c, p := range src {
		read(p, c, window.Min)
		for y := 0; shape.mirrored && y < p.H; y++ {
			slices.Reverse(p.Row(y))
		}
		if shape.blur > 0 {
			src[c] = p.Blur(shape.blur, arena)
		}
	}
	if shape.gentle {
		t.warpRows(dst, src, arena)
	} else {
		t.warpPixels(dst, src, arena)
	}
}

// tileMap is a Mapping from the corner of one tile.
type tileMap struct {
	size   image.Point
	h      Homography
	dx, dy Plane // empty without a local field
}

// tileShape says what a tile looks like in the source.
type tileShape struct {
	x0, y0, x1, y1 float64 // the box around it
	gentle         bool    // its rows stay nearly level and keep about their length
	mirrored       bool    // its rows run leftwards
	blur           float64 // the Gaussian that keeps a larger source from aliasing
}

func (t tileMap) shape() tileShape {
	area := image.Rectangle{Max: t.size}
	if t.dx.Pix != nil {
		area.Min = image.Pt(int(vec.Min(t.dx.Pix))-1, int(vec.Min(t.dy.Pix))-1)
		area.Max = area.Max.Add(image.Pt(int(vec.Max(t.dx.Pix))+1, int(vec.Max(t.dy.Pix))+1))
	}
	const far = 1 << 28
	s := tileShape{x0: far, y0: far, x1: -far, y1: -far, gentle: true}
	shrink := math.Inf(1)
	for _, p := range corners(area) {
		u, v := t.h.Apply(p[0], p[1])
		if !(t.h[6]*p[0]+t.h[7]*p[1]+t.h[8] > 0 && math.Abs(u)+math.Abs(v) < far) {
			return tileShape{x0: -far, y0: -far, x1: far, y1: far} // the horizon crosses the tile
		}
		s.x0, s.y0, s.x1, s.y1 = min(s.x0, u), min(s.y0, v), max(s.x1, u), max(s.y1, v)
		ux, vx := t.h.Apply(p[0]+1, p[1])
		uy, vy := t.h.Apply(p[0], p[1]+1)
		along, stride := math.Abs(ux-u), math.Hypot(uy-u, vy-v)
		s.mirrored = ux < u
		s.gentle = s.gentle && math.Abs(vx-v) < 0.3*along && math.Abs(uy-u) < 0.3*stride && along > 1.0/64 && max(along, stride) < 16
		shrink = min(shrink, math.Hypot(ux-u, vx-v), stride)
	}
	if shrink > 1.25 {
		s.blur = 0.35 * math.Sqrt(min(shrink*shrink, 1024)-1.25*1.25)
	}
	return s
}

// window returns the part of the source to read.
func (s tileShape) window(bounds image.Rectangle) image.Rectangle {
	box := image.Rect(int(math.Floor(s.x0)), int(math.Floor(s.y0)), int(s.x1)+1, int(s.y1)+1)
	if s.gentle {
		// Rows are followed for a few samples past their ends.
		return box.Inset(-(hermiteReach + 3 + int(math.Ceil(3*s.blur))))
	}
	limit := func(p image.Point) image.Point {
		return image.Pt(min(max(p.X, -hermiteReach), bounds.Max.X+hermiteReach), min(max(p.Y, -hermiteReach), bounds.Max.Y+hermiteReach))
	}
	return image.Rectangle{limit(box.Min), limit(box.Max)}.Inset(-(hermiteReach + 1 + int(math.Ceil(3*s.blur))))
}

// places fills u and v with the places of row y. Ramp counts from zero, and w is scratch.
func (t tileMap) places(u, v, w, ramp []float32, y int) {
	for i, dst := range [][]float32{u, v, w} {
		row := t.h[3*i:]
		vec.Affine(dst, ramp, float32(row[0]), float32(row[1]*float64(y)+row[2]))
		if t.dx.Pix != nil {
			vec.AddScaled(dst, float32(row[0]), t.dx.Row(y))
			vec.AddScaled(dst, float32(row[1]), t.dy.Row(y))
		}
	}
	vec.Div(u, u, w)
	vec.Div(v, v, w)
}

func newRamp(n int, arena *Arena) []float32 {
	ramp := arena.Plane(n, 1).Pix
	for i := range ramp {
		ramp[i] = float32(i)
	}
	return ramp
}

// Places returns the place of every pixel of area, on planes from arena.
func (m Mapping) Places(area image.Rectangle, arena *Arena) (u, v Plane) {
	u, v = arena.Plane(area.Dx(), area.Dy()), arena.Plane(area.Dx(), area.Dy())
	defer arena.Scope()()
	t, ramp, spare := m.tile(area, arena), newRamp(u.W, arena), arena.Plane(u.W, 1)
	for y := range u.H {
		t.places(u.Row(y), v.Row(y), spare.Pix, ramp, y)
	}
	return u, v
}

// Inside returns, on a plane from arena, 1 for the pixels of area whose place
// is within bounds, falling to 0 over the pixel beyond.
func (m Mapping) Inside(area, bounds image.Rectangle, arena *Arena) Plane {
	inside := arena.Plane(area.Dx(), area.Dy())
	defer arena.Scope()()
	u, v := m.Places(area, arena)
	copy(inside.Pix, Places{u, v}.Inside(bounds, arena).Pix)
	return inside
}

func (m Mapping) tile(area image.Rectangle, arena *Arena) tileMap {
	t := tileMap{size: area.Size(), h: m.H.Mul(Translation(float64(area.Min.X), float64(area.Min.Y)))}
	if m.Local != nil {
		t.dx, t.dy = m.Local.tile(area, arena)
	}
	return t
}
