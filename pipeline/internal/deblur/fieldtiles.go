package deblur

import (
	"context"
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/fft"
)

// render returns the restored photo, whether or not its blur varies.
func (r restoration) render(ctx context.Context, depth raster.Depth, progress *meter) *raster.Tiled {
	if r.locales == nil {
		return r.source(ctx, depth, progress)
	}
	// Each place is restored under its own kernel, and they fade into each other over most of their width, as in
	// Nagy and O'Leary, "Restoring Images Degraded by Spatially Variant Blur", 1998.
	t := &raster.Tiled{Layers: []raster.Shape{r.img.Shape().With(r.img.Channels, depth)}, Err: ctx.Err, Feather: 4 * feather}
	for _, l := range r.locales {
		t.Tiles, t.Feather = append(t.Tiles, l.area), min(t.Feather, 2*l.area.Dx()/5, 2*l.area.Dy()/5)
	}
	t.NewSource = func() raster.Source {
		made := grids{}
		return func(dst []*raster.Image, area image.Rectangle, arena *raster.Arena) {
			defer progress.advance((1 + 1e-9) / float64(len(t.Tiles)))
			convert(dst[0], r.img, area, arena)
			l, r := r.locales.at(centreOf(area)), r
			if r.kernel = l.kernel; l.kept() {
				return
			}
			if l.streak != 0 {
				r.tikhonov = max(r.tikhonov, tikhonovOwn)
			}
			halo := support(r.kernel).Size().Mul(3).Div(4).Add(image.Pt(2, 2))
			read := image.Rectangle{area.Min.Sub(halo), area.Max.Add(halo)}.Intersect(r.picture)
			g := made.of(image.Pt(fft.Size(read.Dx()+halo.X+2), fft.Size(read.Dy()+halo.Y+2)), arena)
			planes := r.restore(ctx, g, g.transfer(r.kernel), read)
			for c := 0; c < len(planes) && ctx.Err() == nil; c++ {
				dst[0].Write(planes[c], c, read.Min.Sub(area.Min), area.Intersect(r.picture).Sub(area.Min), r.tone)
			}
		}
	}
	return t
}
