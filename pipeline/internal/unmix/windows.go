package unmix

import (
	"cmp"
	"context"
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/internal/vec"
)

// A whole slide is mostly glass, and too large to look at twice. So its tiles are probed in a random order until enough
// show tissue, and small windows of those stand for it in a fit. Its pyramid would not do: there the stains are mixed.

const (
	// probeSide is the most that a window has. It is small, so that a fit sees many places.
	probeSide = 128
	// leastProbed is the pixels that are looked at in any case, and probesAtOnce the tiles between two counts of the tissue.
	leastProbed, probesAtOnce = 8 << 20, 32
)

// probe is what one window shows.
type probe struct {
	field *raster.Tiled
	area  image.Rectangle
	// level is the mean of each channel, made linear.
	level []float64
	// tissue says that it has detail, and flat that it is padding, with one value throughout.
	tissue, flat bool
	// turn counts the windows of its tile that have tissue and come before it.
	turn int
}

// SampleWindows returns small fields from all over the tissue of large ones, and of their bare ground.
func SampleWindows(ctx context.Context, fields []*raster.Tiled, stained bool) ([][]*raster.Image, error) {
	tile := fields[0].Tiles[0].Size()
	size := image.Pt(tile.X/((tile.X+probeSide-1)/probeSide), tile.Y/((tile.Y+probeSide-1)/probeSide))
	wanted := windowCount(fields[0].Layers[0].Channels, size, leastWindows*windowSide*windowSide/(probeSide*probeSide))
	probes, err := probeTiles(ctx, fields, stack{stained: stained}, size, wanted)
	if err != nil {
		return nil, err
	}
	chosen := chooseProbes(probes, wanted)
	windows := make([][]*raster.Image, len(chosen))
	err = par.With(ctx, len(chosen), func(arena *raster.Arena, w int) {
		windows[w] = chosen[w].field.NewDrawer()(chosen[w].area, arena)
	})
	return windows, cmp.Or(err, failureOf(fields))
}

func failureOf(fields []*raster.Tiled) error {
	for _, field := range fields {
		if field.Err != nil && field.Err() != nil {
			return field.Err()
		}
	}
	return nil
}

// probeTiles returns the windows of tiles in a random order, until so many of those tiles have tissue, or none is left.
func probeTiles(ctx context.Context, fields []*raster.Tiled, s stack, size image.Point, wanted int) (probes []probe, err error) {
	perField, found, pixels := len(fields[0].Tiles), 0, 0
	for batch := range slices.Chunk(rand.New(rand.NewPCG(1, 1)).Perm(len(fields)*perField), probesAtOnce) {
		ofTiles := make([][]probe, len(batch))
		err := par.With(ctx, len(batch), func(arena *raster.Arena, i int) {
			field := fields[batch[i]/perField]
			ofTiles[i] = s.probeTile(field, field.Tiles[batch[i]%perField], size, arena)
		})
		if err = cmp.Or(err, failureOf(fields)); err != nil {
			return nil, err
		}
		for _, own := range ofTiles {
			hasTissue := slices.ContainsFunc(own, func(p probe) bool { return p.tissue })
			if hasTissue {
				found++
			}
			// More glass would only take room.
			if hasTissue || pixels < leastProbed {
				probes = append(probes, own...)
			}
			pixels += len(own) * size.X * size.Y
		}
		if found >= wanted && pixels >= leastProbed {
			break
		}
	}
	return probes, nil
}

func (s stack) probeTile(field *raster.Tiled, tile image.Rectangle, size image.Point, arena *raster.Arena) (probes []probe) {
	channels, turn := field.NewDrawer()(tile, arena)[0].Split(), 0
	for y := 0; y+size.Y <= tile.Dy(); y += size.Y {
		for x := 0; x+size.X <= tile.Dx(); x += size.X {
			window := image.Rect(x, y, x+size.X, y+size.Y)
			p := probe{field: field, area: window.Add(tile.Min), flat: true, turn: turn}
			for _, channel := range channels {
				level, detailed := s.measureWindow(channel.Crop(window), arena)
				p.level, p.tissue, p.flat = append(p.level, level), p.tissue || detailed, p.flat && isFlat(channel.Crop(window))
			}
			if probes = append(probes, p); p.tissue {
				turn++
			}
		}
	}
	return probes
}

// measureWindow returns the mean of one channel, and whether a fair share of its cells differ from
// the next by more than noise and an uneven ground do. Those of pen and of dust out of focus do not.
func (s stack) measureWindow(m *raster.Image, arena *raster.Arena) (level float64, detailed bool) {
	const cell, leastShare = 8, 0.1
	defer arena.Scope()()
	p := arena.Plane(m.Width, m.Height)
	s.read(p, m, image.Point{})
	level = vec.Sum(p.Pix) / float64(len(p.Pix))
	if min(p.W, p.H) < 2*cell {
		return level, true
	}
	least := float32(leastDensity / 2)
	if !s.stained {
		// The noise of the difference of two cells is an eighth of that of two pixels. This is four times as much.
		steps, _ := p.Gradient(arena)
		vec.Abs(steps.Pix, steps.Pix)
		least = float32(vec.Sum(steps.Pix) / float64(len(steps.Pix)) * math.Sqrt(math.Pi/2) * 4 / cell)
	}
	steps, _ := p.Reduce(cell, arena).Gradient(arena)
	vec.Abs(steps.Pix, steps.Pix)
	return level, vec.Quantile(steps.Pix, 1-leastShare) > least
}

// chooseProbes returns at most limit: the emptiest, for the ground; the fullest of each channel, so that a rare stain is
// seen; and others with tissue, one from each tile in turn. Where those are few, as with sparse spots, the fullest of the rest follow.
func chooseProbes(all []probe, limit int) (chosen []probe) {
	if scanned := slices.DeleteFunc(slices.Clone(all), func(p probe) bool { return p.flat }); len(scanned) > 0 {
		all = scanned
	}
	taken := make([]bool, len(all))
	take := func(count int, tissue bool, merit func(probe) float64) {
		left := slices.DeleteFunc(indices(len(all)), func(i int) bool { return taken[i] || tissue && !all[i].tissue })
		slices.SortStableFunc(left, func(a, b int) int { return cmp.Compare(merit(all[b]), merit(all[a])) })
		for _, i := range left[:min(max(count, 0), len(left))] {
			chosen, taken[i] = append(chosen, all[i]), true
		}
	}
	take(max(limit/20, 1), false, func(p probe) float64 { return -floats.Sum(p.level) })
	channels := len(all[0].level)
	for i := range min(channels, limit/2) {
		take(1, true, func(p probe) float64 { return p.level[i*channels/min(channels, limit/2)] })
	}
	take(limit-len(chosen), true, func(p probe) float64 { return -float64(p.turn) })
	take(limit/2-len(chosen), false, func(p probe) float64 { return floats.Sum(p.level) })
	return chosen
}
