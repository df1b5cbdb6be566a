package job

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/report"
	"imgsep/internal/app/store"
	"imgsep/internal/par"
)

// layer is an image that is yet to be rendered: one layer of a source, or one band of that.
type layer struct {
	source *raster.Tiled
	index  int
	// band counts from 1, and is zero for all.
	band int
	// opaque leaves out the alpha.
	opaque bool
}

// layersOf returns every layer of sources, in order.
func layersOf(sources ...*raster.Tiled) (layers []layer) {
	for _, source := range sources {
		for j := range source.Layers {
			layers = append(layers, layer{source: source, index: j})
		}
	}
	return layers
}

func (l layer) shape() raster.Shape {
	shape := l.source.Layers[l.index]
	if l.opaque {
		shape.Alpha = nil
	}
	if l.band > 0 {
		return shape.With(1, 0)
	}
	return shape
}

// of returns its part of the rows that its source gives.
func (l layer) of(rows []*raster.Image) *raster.Image {
	m := *rows[l.index]
	if l.opaque {
		m.Alpha = nil
	}
	if l.band > 0 {
		return m.Channel(l.band - 1)
	}
	return &m
}

// rendering streams each source once, into all the files and reduced copies that need it.
type rendering struct {
	files   []imageFile
	sources []*raster.Tiled
	taps    map[*raster.Tiled][]tap
}

// tap takes the next rows of a source.
type tap func(ctx context.Context, rows []*raster.Image) error

type imageFile struct {
	name  string
	start func(ctx context.Context, w io.Writer) error
}

// tap hands the rows of l to use as they are rendered.
func (r *rendering) tap(l layer, use func(ctx context.Context, rows *raster.Image) error) {
	r.tapAll(l.source, func(ctx context.Context, rows []*raster.Image) error { return use(ctx, l.of(rows)) })
}

// tapAll is tap for all the layers of source.
func (r *rendering) tapAll(source *raster.Tiled, use tap) {
	if r.taps == nil {
		r.taps = map[*raster.Tiled][]tap{}
	}
	if r.taps[source] == nil {
		r.sources = append(r.sources, source)
	}
	r.taps[source] = append(r.taps[source], use)
}

// add plans a file of pages as c writes it, with a tag that may be empty.
func (r *rendering) add(c Codec, name, tag string, meta imgio.Metadata, pages ...layer) {
	shapes := make([]raster.Shape, len(pages))
	for i, page := range pages {
		shapes[i] = page.shape()
	}
	opts := c.options(len(pages), shapes[0])
	opts.Tag = tag
	original := slices.IndexFunc(c.originals, func(o original) bool { return len(pages) == 1 && pages[0].source.Is(pages[0].index, o.image) })
	var writer *imgio.Writer
	r.files = append(r.files, imageFile{name, func(ctx context.Context, w io.Writer) (err error) {
		if c.Listener != nil && !opts.KeepPrivate && !opts.Strip && len(meta.Private()) > 0 {
			c.Listener.Withheld()
		}
		if original >= 0 {
			return imgio.Copy(ctx, w, c.originals[original].path, opts)
		}
		writer, err = imgio.NewWriter(w, shapes, meta, opts)
		return err
	}})
	var turn sync.Mutex // the slices of a stack arrive side by side
	for i, page := range pages {
		if original < 0 {
			r.tap(page, func(ctx context.Context, rows *raster.Image) error {
				turn.Lock()
				defer turn.Unlock()
				return writer.WritePage(ctx, i, rows)
			})
		}
	}
}

// addNumbered is add for a file such as layer-1.png, whose name it returns.
func (r *rendering) addNumbered(c Codec, kind string, index int, tag string, meta imgio.Metadata, pages ...layer) string {
	name := store.Numbered(kind, index, c.options(len(pages), pages[0].shape()).Format.Extension())
	r.add(c, name, tag, meta, pages...)
	return name
}

// pictures returns what the task's pages show of layers, which are stored at paths. Without
// the images whole, those are reduced copies, which are complete once the layers are rendered.
func (r *rendering) pictures(task Task, paths []string, layers []layer, whole []*raster.Image) []report.Picture {
	if whole != nil || !task.shown() {
		return pictures(paths, whole)
	}
	var all []report.Picture
	for j, l := range layers {
		reducer := raster.NewReducer(l.shape(), report.Reduction(l.shape(), task.Report))
		r.tap(l, func(_ context.Context, rows *raster.Image) error { reducer.Add(rows); return nil })
		all = append(all, pictures(paths[j:], []*raster.Image{reducer.Image})...)
		all[j].Size = l.shape().Bounds().Size()
	}
	return all
}

// projection is pictures for the file at path, as one picture that has the brightest of its pages.
func (r *rendering) projection(task Task, path string, pages []layer, whole []*raster.Image) []report.Picture {
	if whole != nil || !task.shown() {
		return pictures([]string{path}, whole)
	}
	shape := pages[0].shape()
	reducer := raster.NewReducer(shape, report.Reduction(shape, task.Report))
	for _, page := range pages {
		if page.index == 0 {
			r.tapAll(page.source, func(_ context.Context, rows []*raster.Image) error { reducer.Add(raster.Brightest(rows)); return nil })
		}
	}
	all := pictures([]string{path}, []*raster.Image{reducer.Image})
	all[0].Size = shape.Bounds().Size()
	return all
}

// output returns the files. Writing them renders the sources.
func (r *rendering) output() store.Files {
	var names []string
	for _, file := range r.files {
		names = append(names, file.name)
	}
	return store.Files{Names: names, Write: func(ctx context.Context, w []io.Writer) error {
		for i, file := range r.files {
			if err := file.start(ctx, w[i]); err != nil {
				return err
			}
		}
		for _, source := range r.sources {
			taps := r.taps[source]
			errs := make([]error, len(taps))
			if err := source.Stream(ctx, func(rows []*raster.Image) error {
				return cmp.Or(par.Each(ctx, len(taps), func(i int) { errs[i] = taps[i](ctx, rows) }), cmp.Or(errs...))
			}); err != nil {
				return err
			}
		}
		return nil
	}}
}
