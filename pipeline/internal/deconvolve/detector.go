package deconvolve

import (
	"context"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/camera"
)

// detector is what recorded one channel. All time points share it, so that they stay comparable. Its levels are shares of white.
type detector struct {
	// noise has the darkest level of the channel for its Dark.
	noise camera.PhotonNoise
	// typical is the variance at the mean level.
	typical float64
	// clipped is the level from which samples say only that there was at least so much light.
	clipped float32
	// busiest is the tile with the most contrast.
	busiest place
}

// place is an area of a page.
type place struct {
	page int
	area image.Rectangle
}

// fitDetector measures channel c of pages.
func fitDetector(ctx context.Context, pages []*raster.Image, c int) (detector, error) {
	const side, mostTiles = 256, 96
	type survey struct {
		darkest, brightest float32
		contrast           float64
		blocks             []camera.Block
	}
	tiles := raster.Tiles(pages[0].Bounds(), side, side)
	surveys := make([]survey, len(pages)*len(tiles))
	err := par.With(ctx, len(surveys), func(arena *raster.Arena, i int) {
		defer arena.Scope()()
		page, tile, s := pages[i/len(tiles)].InUnitsOf(pages[0]), tiles[i%len(tiles)], &surveys[i]
		p, hidden := arena.Plane(tile.Dx(), tile.Dy()), arena.Plane(tile.Dx(), tile.Dy())
		page.Read(p, c, tile.Min, nil)
		readHidden(hidden, page, tile.Min)
		s.darkest, s.brightest = math.MaxFloat32, vec.Max(p.Pix)
		block := min(camera.BlockSide, p.W, p.H)
		means, shares := p.Reduce(block, arena), hidden.Reduce(block, arena)
		for j, mean := range means.Pix {
			if shares.Pix[j] == 0 {
				s.darkest = min(s.darkest, mean)
			}
		}
		for _, mean := range means.Pix {
			s.contrast += math.Sqrt(float64(max(mean-s.darkest, 0))) // the root keeps one bright star from deciding
		}
		// The golden ratio spreads the sample evenly over places and pages.
		if _, draw := math.Modf(float64(i) * math.Phi); draw*float64(len(surveys)) < mostTiles {
			s.blocks = camera.AppendBlocks(nil, p, hidden, arena)
		}
	})
	var blocks []camera.Block
	darkest, brightest := float32(math.MaxFloat32), float32(0)
	busiest := 0
	for i, s := range surveys {
		if s.contrast > surveys[busiest].contrast {
			busiest = i
		}
		darkest, brightest, blocks = min(darkest, s.darkest), max(brightest, s.brightest), append(blocks, s.blocks...)
	}
	// Padding and clipped parts have no noise, and say nothing of the detector.
	blocks = slices.DeleteFunc(blocks, func(b camera.Block) bool { return b.Variance <= 1e-12*b.Mean*b.Mean })
	d := detector{clipped: math.MaxFloat32, busiest: place{busiest / len(tiles), tiles[busiest%len(tiles)]}}
	d.noise, d.typical = camera.FitPhotonNoise(blocks, float64(min(max(darkest, 0), brightest)))
	// Data that were simulated or denoised still get some regularisation.
	least := math.Pow(1e-6*max(float64(brightest), 1e-9), 2)
	if pages[0].Depth != raster.Float32 {
		least = camera.RoundingNoise(pages[0])
		if top := uint(brightest*pages[0].White + 0.5); top >= math.MaxUint8 && top&(top+1) == 0 {
			d.clipped = brightest
		}
	}
	d.noise.Floor, d.typical = max(d.noise.Floor, least), max(d.typical, least)
	return d, err
}

// readHidden fills dst, from the corner at, with 1 where page is transparent and 0 where it is opaque.
func readHidden(dst raster.Plane, page *raster.Image, at image.Point) {
	if clear(dst.Pix); page.Alpha != nil {
		page.Alpha.Read(dst, 0, at, nil)
		vec.Affine(dst.Pix, dst.Pix, -1, 1)
	}
}
