package overlay

import (
	"context"
	"errors"
	"image"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/method"
)

// Removal is a photo after Remove.
type Removal struct {
	// Finding is doubtful if the photo does not carry the overlay; Source then gives the photo itself.
	method.Finding
	// Image is nil until Source, which gives it, is rendered.
	Image  *raster.Image
	Source *raster.Tiled
	// Filled counts the pixels that the overlay hid, which are filled in from their surroundings.
	Filled int
}

const (
	tileSide = 138 // with its halo and an even corner, whole vectors
	tileHalo = ringingReach + 2
)

// Remove measures how photo carries the overlay, and returns a Source of it without. Pixels that the overlay does not reach keep their values.
func Remove(ctx context.Context, photo *raster.Image, o *Overlay) (*Removal, error) {
	if o == nil || o.picture == nil {
		return nil, errors.New("there is no overlay to remove")
	}
	r := &removal{photo: photo, overlay: o, corner: o.Area(photo.Bounds().Size()).Min}
	for _, tile := range o.tiles {
		if tile = tile.Add(r.corner).Intersect(photo.Bounds()); !tile.Empty() {
			r.tiles = append(r.tiles, tile)
		}
	}
	if present := r.examine(); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if !present {
		return &Removal{Source: raster.Whole(photo), Finding: method.Doubt("The overlay is not in this photo, which is left as it was.",
			"If the overlay has another size or place here, find it from photos like this one.")}, nil
	}
	r.measureRinging()
	source := raster.NewTiled(r.draw, photo.Shape())
	source.Tiles = r.grid()
	filled, err := r.inpaint(ctx, source)
	if err != nil {
		return nil, err
	}
	return &Removal{Verdict: method.Separated, Source: source, Filled: filled}, nil
}

// removal is an overlay laid on one photo.
type removal struct {
	photo            *raster.Image
	overlay          *Overlay
	corner           image.Point       // of the overlay's picture in the photo
	tiles            []image.Rectangle // those that the overlay reaches
	subsampledChroma bool
	ringing          [3]float32 // its variance in luma and chroma
	holes            []hole
}

// grid cuts the photo along the sides of the overlay's tiles, so that each is unblended in one piece.
func (r *removal) grid() (tiles []image.Rectangle) {
	xs, ys := []int{0, r.photo.Width}, []int{0, r.photo.Height}
	for _, tile := range r.tiles {
		xs, ys = append(xs, tile.Min.X, tile.Max.X), append(ys, tile.Min.Y, tile.Max.Y)
	}
	slices.Sort(xs)
	slices.Sort(ys)
	xs, ys = slices.Compact(xs), slices.Compact(ys)
	for j, top := range ys[:len(ys)-1] {
		for _, row := range raster.Tiles(image.Rect(0, top, 1, ys[j+1]), 1, tileSide) {
			for i, left := range xs[:len(xs)-1] {
				tiles = append(tiles, image.Rect(left, row.Min.Y, xs[i+1], row.Max.Y))
			}
		}
	}
	return tiles
}

// draw is the raster.Source of the photo without the overlay.
func (r *removal) draw(dst []*raster.Image, area image.Rectangle, arena *raster.Arena) {
	dst[0].Paste(r.photo, image.Point{}.Sub(area.Min))
	for _, tile := range r.tiles {
		tile = tile.Intersect(area)
		if !tile.Empty() && !slices.ContainsFunc(r.holes, func(h hole) bool { return tile.In(h.area) }) {
			r.unblend(dst[0].Crop(tile.Sub(area.Min)), tile, arena)
		}
	}
	for _, h := range r.holes {
		dst[0].Paste(h.pixels, h.area.Min.Sub(area.Min))
	}
}

// blend is one channel of a tile: J, α and αW.
type blend struct{ seen, opacity, matted raster.Plane }

// blends returns the luma and chroma of a tile with its halo, and their corner.
func (r *removal) blends(tile image.Rectangle, arena *raster.Arena) (channels [3]blend, at image.Point) {
	area := evenOut(tile.Inset(-tileHalo))
	area.Max.X = area.Min.X + vec.Padded(area.Dx())
	seen, matted := readYCbCr(r.photo, area, arena), readYCbCr(r.overlay.picture, area.Sub(r.corner), arena)
	opacity := r.overlay.opacity(area.Sub(r.corner), arena)
	for c := range channels {
		vec.Mul(matted[c].Pix, matted[c].Pix, opacity.Pix)
		channels[c] = blend{seen[c], opacity, matted[c]}
	}
	return channels, area.Min
}

// withSubsampledChroma returns channels with the overlay's chroma as a JPEG holds it.
func withSubsampledChroma(channels [3]blend, arena *raster.Arena) [3]blend {
	opacity := subsampled(channels[0].opacity, arena)
	for c := 1; c < 3; c++ {
		channels[c].opacity, channels[c].matted = opacity, subsampled(channels[c].matted, arena)
	}
	return channels
}

// steps sums the steps between neighbours along the edges of an opacity, as they are
// seen and as they remain without the overlay. Both are in the units of the photo.
func (b blend) steps(edges raster.Plane, arena *raster.Arena) (seen, remaining float64) {
	defer arena.Scope()()
	planes := arena.Planes(5, edges.W, edges.H)
	passed, transmittance := planes[0].Pix, planes[1].Pix
	vec.Sub(passed, b.seen.Pix, b.matted.Pix)
	vec.Affine(transmittance, b.opacity.Pix, -1, 1)
	for _, next := range []int{1, edges.W} {
		n := len(edges.Pix) - next
		weight, step, spare := planes[2].Pix[:n], planes[3].Pix[:n], planes[4].Pix[:n]
		vec.Sub(weight, edges.Pix[next:], edges.Pix)
		vec.Abs(weight, weight)
		for end := edges.W - 1; next == 1 && end < n; end += edges.W {
			weight[end] = 0
		}
		vec.Sub(step, b.seen.Pix[next:], b.seen.Pix)
		vec.Abs(step, step)
		seen += vec.Dot(weight, step)

		vec.Mul(step, passed[next:], transmittance)
		vec.Mul(spare, passed, transmittance[next:])
		vec.Sub(step, step, spare)
		vec.Abs(step, step)
		vec.Add(spare, transmittance, transmittance[next:])
		vec.Affine(spare, spare, 0.5, 1e-3)
		vec.Div(step, step, spare)
		remaining += vec.Dot(weight, step)
	}
	return seen, remaining
}

// sampleTiles calls look with enough of the tiles to judge the photo by.
func (r *removal) sampleTiles(look func(tile image.Rectangle, arena *raster.Arena)) {
	var arena raster.Arena
	count := min(len(r.tiles), 12)
	for i := range count {
		release := arena.Scope()
		look(r.tiles[i*len(r.tiles)/count], &arena)
		release()
	}
}

// examine reports whether removing the overlay smooths the photo along the overlay's edges, and learns whether its chroma is subsampled.
func (r *removal) examine() (present bool) {
	var seen, remaining, sharp, soft float64
	r.sampleTiles(func(tile image.Rectangle, arena *raster.Arena) {
		channels, _ := r.blends(tile, arena)
		edges, softened := channels[0].opacity, withSubsampledChroma(channels, arena)
		before, after := channels[0].steps(edges, arena)
		seen, remaining = seen+before, remaining+after
		for c := 1; c < 3; c++ {
			_, ifSharp := channels[c].steps(edges, arena)
			_, ifSoft := softened[c].steps(edges, arena)
			sharp, soft = sharp+ifSharp, soft+ifSoft
		}
	})
	r.subsampledChroma = r.photo.Channels > 1 && soft < 0.97*sharp
	// A white overlay on a white sky changes neither sum, and counts as present.
	return len(r.tiles) > 0 && remaining <= maxStepRatio*seen+1e-3
}

// scene returns I and t for the luma and chroma of a tile with its halo, and their corner:
//
//	I = (J - αW) / t
func (r *removal) scene(tile image.Rectangle, arena *raster.Arena) (scene, transmittance []raster.Plane, at image.Point) {
	channels, at := r.blends(tile, arena)
	if r.subsampledChroma {
		channels = withSubsampledChroma(channels, arena)
	}
	for _, b := range channels {
		passed := arena.Plane(b.seen.W, b.seen.H)
		vec.Affine(passed.Pix, b.opacity.Pix, -1, 1)
		vec.Clamp(passed.Pix, passed.Pix, minTransmittance/2, 1)
		vec.Sub(b.seen.Pix, b.seen.Pix, b.matted.Pix)
		vec.Div(b.seen.Pix, b.seen.Pix, passed.Pix)
		scene, transmittance = append(scene, b.seen), append(transmittance, passed)
	}
	return scene, transmittance, at
}

// unblend writes the scene under one tile into dst, which holds that tile of the photo.
func (r *removal) unblend(dst *raster.Image, tile image.Rectangle, arena *raster.Arena) {
	defer arena.Scope()()
	scene, transmittance, at := r.scene(tile, arena)
	reach := arena.Plane(scene[0].W, scene[0].H)
	vec.Affine(reach.Pix, transmittance[2].Pix, -1, 1)
	if r.ringing != [3]float32{} {
		zone := ringingZone(transmittance[0], arena)
		vec.Add(reach.Pix, reach.Pix, zone.Pix)
		for c, ringing := range r.ringing {
			if ringing > 0 {
				wiener(scene[c], transmittance[c], zone, c, ringing, arena)
			}
		}
	}
	if dst.Channels > 1 {
		scene = toRGB(scene)
	}
	writeWhere(dst, scene, tile.Min.Sub(at), reach)
}

// writeWhere stores planes, from their point at on, on the pixels of dst at which mask is positive.
func writeWhere(dst *raster.Image, planes []raster.Plane, at image.Point, mask raster.Plane) {
	for y := range dst.Height {
		row := mask.Row(at.Y + y)[at.X:]
		for x := 0; x < dst.Width; x++ {
			start := x
			for x < dst.Width && row[x] > 0 {
				x++
			}
			for c := 0; c < dst.Channels && x > start; c++ {
				dst.WriteRow(planes[c].Row(at.Y + y)[at.X+start:at.X+x], c, start, y, nil)
			}
		}
	}
}
