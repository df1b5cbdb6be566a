package report

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"html/template"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline"
)

var previewFormat = imgio.WriteOptions{Format: imgio.JPEG, Quality: 88}

// gallery names the figures of a page at once, and collects the work that gives them their pictures.
type gallery struct {
	ctx          context.Context
	side         int
	brighten     bool
	colour       imgio.Metadata
	channelNames []string

	figures int
	work    []func() error
}

func (g *gallery) figure(name, link, detail string) *figure {
	g.figures++
	return &figure{ID: fmt.Sprint("picture-", g.figures), Name: name, Link: link, Detail: detail}
}

func countFigures(lists ...[]Picture) (n int) {
	for _, list := range lists {
		for _, p := range list {
			n += p.Image.Channels / colours(p.Image)
		}
	}
	return n
}

// add returns the figures of each picture: one, or one for each of its bands.
func (g *gallery) add(pictures []Picture) [][]*figure {
	all := make([][]*figure, len(pictures))
	for i, p := range pictures {
		m, n := p.Image, colours(p.Image)
		for c := range m.Channels / n {
			name := p.Name
			if n < m.Channels {
				name = fmt.Sprint("channel ", c+1)
				if len(g.channelNames) == m.Channels && g.channelNames[c] != "" {
					name = g.channelNames[c]
				}
			}
			size := cmp.Or(p.Size, m.Bounds().Size())
			f := g.figure(name, p.Link, fmt.Sprintf("%d × %d", size.X, size.Y))
			all[i], g.work = append(all[i], f), append(g.work, func() error {
				return g.embed(f, m.Slice(c*n, (c+1)*n), g.side, g.brighten, g.colour, previewFormat)
			})
		}
	}
	return all
}

func (g *gallery) addErrors(output, truth *raster.Image, s pipeline.Score) *figure {
	f := g.figure("error", "", "")
	g.work = append(g.work, func() error {
		side := g.side * 2 / 3 // it is never shown in the slider
		errs, err := pipeline.ErrorMap(g.ctx, output, truth, s, reduction(truth.Shape(), side))
		if err != nil {
			return err
		}
		return g.embed(f, heat(errs), side, false, imgio.Metadata{}, previewFormat)
	})
	return f
}

func (g *gallery) addKernel(name, detail string, kernel raster.Plane) *figure {
	f := g.figure(name, "", detail)
	g.work = append(g.work, func() error {
		shown := kernel.Clone()
		vec.Scale(shown.Pix, shown.Pix, 1/max(vec.Max(shown.Pix), 1e-20))
		vec.Clamp(shown.Pix, shown.Pix, 0, 1)
		vec.Sqrt(shown.Pix, shown.Pix) // faint tails show
		return g.embed(f, shown.Image(), largeSide, false, imgio.Metadata{}, imgio.WriteOptions{Format: imgio.PNG})
	})
	return f
}

// embed makes the preview of m the picture of f.
func (g *gallery) embed(f *figure, m *raster.Image, side int, brighten bool, colour imgio.Metadata, opts imgio.WriteOptions) error {
	f.picture = preview(m, side, brighten)
	f.Width, f.Height = f.picture.Rect.Dx(), f.picture.Rect.Dy()
	var encoded bytes.Buffer
	if err := imgio.Encode(g.ctx, &encoded, &imgio.File{Pages: []*raster.Image{imgio.FromImage(f.picture).Slice(0, m.Channels)}, Meta: colour}, opts); err != nil {
		return err
	}
	f.Source = template.URL("data:image/" + string(opts.Format) + ";base64," + base64.StdEncoding.EncodeToString(encoded.Bytes()))
	return nil
}
