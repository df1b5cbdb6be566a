package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"math"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/report"
	"imgsep/internal/app/store"
	"imgsep/pipeline"
)

// streamed returns s as it applies to a task whose input is read by tiles, and the header of that. Those are a lone
// file in tiles that is over the limit on pixels, and a slide unless the options ask for something that needs it whole.
func (s Separation) streamed(task Task) (_ Separation, h imgio.Header, ok bool) {
	method := s.Options.Method()
	if len(task.Inputs) != 1 || method.Mode != "" && !method.Stack {
		return s, h, false
	}
	unlimited := s.Read
	unlimited.MaxPixels = math.MaxInt64
	h, err := imgio.Probe(task.Inputs[0], unlimited) // the other way of reading tells of any fault
	if err != nil || h.Tile == (image.Point{}) {
		return s, h, false
	}
	if _, err := imgio.Probe(task.Inputs[0], s.Read); err == nil && (!h.Slide || s.Write.Format != "" && s.Write.Format != Same || s.unstreamable(task, h) != "") {
		return s, h, false
	}
	s.Options.Mode = s.streamedMode(h)
	s.Read.Indexed = s.Options.Mode == pipeline.Channels
	return s, h, true
}

func (s Separation) streamedMode(h imgio.Header) pipeline.Mode {
	if h.Channels == 3 && !h.Bands && h.Depth == raster.Uint8 {
		return cmp.Or(s.Options.Method().Mode, pipeline.Stain)
	}
	return cmp.Or(s.Options.Method().Mode, pipeline.Channels)
}

// unstreamable returns a flag of the job that needs the layers whole, if there is one.
func (s Separation) unstreamable(task Task, h imgio.Header) string {
	switch format := s.Write.Format; {
	case len(task.Truths) > 0:
		return "--truth"
	case s.Options.Stretch:
		return "--stretch"
	case s.Options.Deblur:
		return "--deblur"
	case format == imgio.PNG || format == imgio.JPEG:
		return "--format " + string(format)
	case s.streamedMode(h) == pipeline.Stain && cmp.Or(s.Options.Depth, raster.Float32) != raster.Float32:
		return fmt.Sprint("--depth ", s.Options.Depth) // which asks for pictures
	}
	return ""
}

// streamingMemory returns the bytes that a streamed job needs for an input of header h.
func (s Separation) streamingMemory(h imgio.Header) int64 {
	return s.Options.Method().Memory.Fixed + h.StreamingMemory()
}

// runStreamed is Run for an input of header h that is read by tiles.
func (s Separation) runStreamed(ctx context.Context, task Task, folder store.Folder, h imgio.Header) (*store.Result, Outcome, error) {
	path := task.Inputs[0]
	if flag := s.unstreamable(task, h); flag != "" {
		return nil, Outcome{}, fmt.Errorf("%s is over the limit on pixels, so it is streamed into %s, which %s does not allow: leave that out, or raise --max-pixels", path, store.PyramidName, flag)
	}
	r, err := s.open(path, h)
	if err != nil {
		return nil, Outcome{}, err
	}
	defer r.Close()
	if err := admit(task.Inputs, s.streamingMemory(r.Header), MemoryAtHand()); err != nil {
		return nil, Outcome{}, err
	}
	if folder.Sources, err = store.NewSources(ctx, s.demand(1).kind, append([]string{path}, task.DrawnOn...)); err != nil {
		return nil, Outcome{}, err
	}
	fields := make([]*raster.Tiled, r.Pages)
	for page := range fields {
		if fields[page], err = r.Tiled(page); err != nil {
			return nil, Outcome{}, err
		}
	}
	s.Options.ChannelNames = cmp.Or(r.Meta.Stack, &imgio.Stack{}).ChannelNames
	fitted, err := pipeline.FitStreamed(ctx, fields, s.Options)
	if fault, ok := errors.AsType[*pipeline.FieldError](err); ok {
		err = fmt.Errorf("%s %s", path, fault.Reason)
	}
	if err != nil {
		return nil, Outcome{}, err
	}
	result := &pyramidResult{Fitted: fitted, input: fields[0], meta: r.Meta}
	record := &store.Result{Layers: []string{}}
	var files []store.Files
	if fitted.Fields != nil {
		fitted.Notes = append(fitted.Notes, fmt.Sprintf("The png files are small previews: measure %s.", store.PyramidName))
		files = result.files(task, s.Progress)
		record.Layers = files[1].Names
	}
	record.Record = fitted.Record
	outcome := Outcome{Finding: record.Finding, Notes: record.Notes}
	return task.store(ctx, folder, record, outcome, files, func() report.Job { return result.view(task, outcome, record.Layers) })
}

// adviseTiles adds to the refusal of a stack or slide for its size how it could be streamed.
func (s Separation) adviseTiles(task Task, err error) error {
	if method := s.Options.Method(); errors.Is(err, imgio.ErrTooLarge) && len(task.Inputs) == 1 && (method.Stack || method.Mode == "" && imgio.FormatOf(task.Inputs[0]).IsTIFF()) {
		return fmt.Errorf("%w; only a file in tiles is streamed, such as `vips tiffsave FILE out.tif --tile --bigtiff` makes", err)
	}
	return err
}

// open takes grey pages that name no axes for channels, as separateStack does.
func (s Separation) open(path string, h imgio.Header) (*imgio.Reader, error) {
	r, err := imgio.Open(path, s.Read)
	if err == nil && r.Meta.Stack == nil && h.Channels == 1 && h.Pages > 1 {
		r.Close()
		s.Read.Axes = "CYX"
		r, err = imgio.Open(path, s.Read)
	}
	for i := 0; err == nil && s.Listener != nil && i < len(r.Warnings); i++ {
		s.Listener.Damaged(path, r.Warnings[i])
	}
	return r, err
}

// pyramidResult is a streamed fit. Writing its files fills in what pages show.
type pyramidResult struct {
	*pipeline.Fitted
	input *raster.Tiled
	meta  imgio.Metadata

	seen     *raster.Image
	previews []*raster.Image
}

// files returns the pyramid, and then the previews.
func (p *pyramidResult) files(task Task, progress func(done float64)) []store.Files {
	var projection *pipeline.Projection
	opts := imgio.PyramidOptions{Tag: layerTag, Step: p.step(), Progress: progress, Overview: func(level *raster.Image) {
		if projection == nil {
			projection = pipeline.NewProjection(level.Shape())
		}
		projection.Add(level.Shape(), level)
	}}
	if task.shown() {
		p.Fields[0], p.seen = overlooking(p.Fields[0], p.input)
	}
	previews := store.Files{Write: func(ctx context.Context, w []io.Writer) (err error) {
		p.previews, err = p.Previews(ctx, projection)
		for j := 0; j < len(w) && err == nil; j++ {
			err = imgio.Encode(ctx, w[j], single(p.previews[j]), imgio.WriteOptions{Tag: layerTag})
		}
		return err
	}}
	for j := range p.Names {
		previews.Names = append(previews.Names, store.Numbered("layer", j, imgio.PNG.Extension()))
	}
	return []store.Files{store.Pyramid(store.PyramidName, p.Fields, measured(p.meta, p.Names, p.colours()), opts), previews}
}

// step returns how finely amounts are stored: well below the rounding of the input, and exactly if that has floats.
func (p *pyramidResult) step() float32 {
	switch depth := p.input.Layers[0].Depth; {
	case depth == raster.Float32:
		return 0
	case p.Mode != pipeline.Stain:
		return 1.0 / 16
	case depth == raster.Uint8:
		return 1.0 / 1024 // one level of 255 is a density of 1/587 or more
	}
	return 1.0 / (1 << 18)
}

// colours returns those in which a viewer is to show the layers. A stain has that of a density of 1.
func (p *pyramidResult) colours() []imgio.LUT {
	if p.Mode != pipeline.Stain {
		return layerColours(p.Channels.Home, cmp.Or(p.meta.Stack, &imgio.Stack{}).Display.LUTs)
	}
	luts := make([]imgio.LUT, len(p.Names))
	for j := range luts {
		for c, densities := range p.Mixing {
			luts[j][c][255] = uint8(255*math.Pow(10, -max(densities[j], 0)) + 0.5)
		}
	}
	return luts
}

func (p *pyramidResult) view(task Task, outcome Outcome, names []string) report.Job {
	view := task.view(outcome, nil, nil, nil)
	if p.seen != nil {
		view.Inputs = pictures(task.Inputs, []*raster.Image{p.seen})
		view.Inputs[0].Size = p.input.Bounds().Size()
	}
	view.Outputs, view.Record, view.Scatter = pictures(task.paths(names), p.previews), p.Record, p.Scatter
	return view
}

// overlooking returns layers, whose rendering now also fills a small copy of their input, while its tiles are at hand.
func overlooking(layers, input *raster.Tiled) (*raster.Tiled, *raster.Image) {
	shape, k := input.Layers[0], 1
	for max(shape.Width, shape.Height) > k*imgio.OverviewSide {
		k *= 2
	}
	shape.Width, shape.Height = (shape.Width+k-1)/k, (shape.Height+k-1)/k
	seen, tapped := shape.New(), *layers
	tapped.NewSource = func() raster.Source {
		source, draw := layers.NewSource(), input.NewDrawer()
		return func(dst []*raster.Image, tile image.Rectangle, arena *raster.Arena) {
			source(dst, tile, arena)
			m := draw(tile, arena)[0]
			// A pixel is the mean of a few at the corner of its block.
			few := arena.Plane(min(k, 4), min(k, 4))
			for y := (tile.Min.Y + k - 1) / k; y*k < tile.Max.Y; y++ {
				for x := (tile.Min.X + k - 1) / k; x*k < tile.Max.X; x++ {
					for c := range m.Channels {
						m.Read(few, c, image.Pt(x*k, y*k).Sub(tile.Min), nil)
						var mean [1]float32
						for _, v := range few.Pix {
							mean[0] += v / float32(len(few.Pix))
						}
						seen.WriteRow(mean[:], c, x, y, nil)
					}
				}
			}
		}
	}
	return &tapped, seen
}
