package unmix

import (
	"context"
	"image"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/solve"
)

// halo is the margin that the denoiser needs around a tile, a multiple of its coarsest block.
const halo = 16

// reader returns an area of the linear mixtures, indexed by colour and then mixture, with their missing samples imputed.
type reader func(area image.Rectangle, arena *raster.Arena) [][]raster.Plane

// encoding is how a layer is stored: as scale times its value plus offset, through tone.
type encoding struct {
	scale, offset float32
	tone          *raster.Tone
}

// renderer draws layers tile by tile: it reads the mixtures, unmixes them, may denoise the layers, and encodes them.
type renderer struct {
	*unmixer
	// newReader returns the reader of one worker.
	newReader func() reader
	// margin is how far a reader draws on the pixels around one.
	margin int
	// refocused says that the mixtures are two shots of two layers, which may differ in sharpness.
	refocused bool
	// denoiser is nil for the purely linear result. noiseFit is how the measurement for it ended.
	denoiser  *denoiser
	noiseFit  solve.Result
	encodings []encoding
	// shapes has one for each layer, or a single one whose bands are the layers.
	shapes []raster.Shape
}

// unmix returns an area of the layers, indexed by colour and then layer.
func (r *renderer) unmix(read reader, area image.Rectangle, arena *raster.Arena) [][]raster.Plane {
	planes := read(area, arena)
	for c, mixtures := range planes {
		planes[c] = r.apply(mixtures, c, area.Min, 1, arena)
	}
	return planes
}

// denoise measures the noise of mixtures that were encoded by curve, and returns its standard deviation. It has the
// tiles rid of strength times that noise, unless that is little more than the variance of their rounding.
func (r *renderer) denoise(ctx context.Context, curve raster.Curve, strength, rounding float64) (float64, error) {
	const clean = 3
	d := newDenoiser(r.mixing.Mixing, len(r.inverse), curve)
	if r.refocused {
		d.sharpness = make([]sharpness, denoiseLevels)
	}
	sigma, err := d.measure(ctx, r.shapes[0].Bounds(), func(area image.Rectangle, arena *raster.Arena) [][]raster.Plane {
		return r.unmix(r.newReader(), area, arena)
	})
	if strength > 0 && sigma*sigma > clean*rounding {
		for c := range d.noise {
			vec.Scale(d.noise[c][:], d.noise[c][:], float32(strength))
		}
		r.denoiser, r.noiseFit = d, d.reweighting
	}
	return sigma, err
}

// tiled returns the layers, in tiles of at most the given height.
func (r *renderer) tiled(height int) *raster.Tiled {
	// Tiles are wide for the vector kernels' sake, and small enough to stay in the cache.
	frame, width := r.shapes[0].Bounds(), 512
	if r.mixtures > mostShots {
		width /= 4 // each worker holds a tile of every mixture
	}
	tiles := each(raster.Tiles(blocks(frame), width/halo, height/halo), func(tile image.Rectangle) image.Rectangle { return pixels(tile).Intersect(frame) })
	return &raster.Tiled{Layers: slices.Clone(r.shapes), Tiles: tiles, NewSource: r.newSource}
}

// blocks returns the squares of side halo that cover area. A pixel's pyramid is the same in each area made of them.
func blocks(area image.Rectangle) image.Rectangle {
	return image.Rectangle{Min: area.Min.Div(halo), Max: area.Max.Add(image.Pt(halo-1, halo-1)).Div(halo)}
}

func pixels(blocks image.Rectangle) image.Rectangle {
	return image.Rectangle{Min: blocks.Min.Mul(halo), Max: blocks.Max.Mul(halo)}
}

func (r *renderer) newSource() raster.Source {
	read, bands := r.newReader(), new(subbands)
	return func(dst []*raster.Image, tile image.Rectangle, arena *raster.Arena) {
		area := tile.Inset(-r.margin)
		if r.denoiser != nil {
			area = pixels(blocks(tile).Inset(-1))
		}
		planes := r.unmix(read, area, arena)
		if r.denoiser != nil {
			r.denoiser.apply(bands, planes, arena)
		}
		if len(dst) < r.layers {
			dst = dst[0].Split()
		}
		for c, layers := range planes {
			for j, e := range r.encodings {
				if e.scale != 1 || e.offset != 0 {
					vec.Affine(layers[j].Pix, layers[j].Pix, e.scale, e.offset)
				}
				dst[j].Write(layers[j], c, area.Min.Sub(tile.Min), dst[j].Bounds(), e.tone)
			}
		}
	}
}
