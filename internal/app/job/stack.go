package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/store"
	"imgsep/internal/par"
	"imgsep/pipeline"
)

// isStack reports whether the mixtures are the channels of inputs, and not the inputs themselves.
func (s Separation) isStack(inputs []*imgio.File) bool {
	if method := s.Options.Method(); method.Mode != "" {
		return method.Stack
	}
	// A script saves channels as deep grey pages that name no axes, which no camera does with photos.
	page := inputs[0].Pages[0]
	return page.Bands || greyPages(inputs) && (inputs[0].Meta.Stack != nil || page.Depth != raster.Uint8)
}

// greyPages reports whether inputs is a lone file of several pages with one channel.
func greyPages(inputs []*imgio.File) bool {
	return len(inputs) == 1 && len(inputs[0].Pages) > 1 && inputs[0].Pages[0].Channels == 1
}

// oneChannel is the result for a lone stack whose grey pages are slices or time points.
func oneChannel(input *imgio.File) *separated {
	stack := input.Meta.Stack
	along := "slices and time points"
	if stack.Frames == 1 {
		along = "slices"
	} else if stack.Slices == 1 {
		along = "time points"
	}
	finding := pipeline.Finding{Verdict: pipeline.Inseparable, Reason: fmt.Sprintf("The stack has only one channel: its %d pages are %s.", len(input.Pages), along),
		Advice: "Give a file for each channel, with --mode channels. If the pages hold channels, name the axes, as with --axes CYX or --axes TC2YX; if they are shots, use --mode photo."}
	return &separated{Fitted: &pipeline.Fitted{Mode: pipeline.Channels, Finding: finding}, mixtures: input.Pages[:1]}
}

// arrangement is the pages of a job's files, sorted into fields.
type arrangement struct {
	fields [][]*raster.Image
	// files holds, for each image of fields, the index of its file.
	files [][]int
	// fileEach says that each channel is a file, and pageEach that each is a page of one file.
	fileEach, pageEach bool
}

func arrange(paths []string, inputs []*imgio.File) (arrangement, error) {
	first := inputs[0].Pages
	a := arrangement{fileEach: len(inputs) > 1 && !first[0].Bands, pageEach: greyPages(inputs)}
	for i, input := range inputs {
		if input.Meta.NaN {
			return a, fmt.Errorf("%s holds values that are not finite numbers: replace them, or crop them away", paths[i])
		}
		if a.fileEach && len(input.Pages) != len(first) {
			return a, fmt.Errorf("%s has %d pages, and %s has %d: all channels must have the same", paths[i], len(input.Pages), paths[0], len(first))
		}
		for p, page := range input.Pages {
			field := len(a.fields)
			if a.fileEach {
				field = p
			} else if a.pageEach {
				field = 0
			}
			if field == len(a.fields) {
				a.fields, a.files = append(a.fields, nil), append(a.files, nil)
			}
			a.fields[field], a.files[field] = append(a.fields[field], page), append(a.files[field], i)
		}
	}
	return a, nil
}

// separateStack unmixes the channels of inputs. What is for measuring goes into TIFF files of floats, unless asked otherwise.
func (s Separation) separateStack(ctx context.Context, task Task, inputs []*imgio.File) (*separated, error) {
	stain, opts := s.Options.Method().Colour, s.Options
	if !stain && greyPages(inputs) && inputs[0].Meta.Stack != nil {
		return oneChannel(inputs[0]), nil
	}
	a, err := arrange(task.Inputs, inputs)
	if err != nil {
		return nil, err
	}
	if n := len(a.fields[0]); a.pageEach && !stain && n > pipeline.MaxLayers {
		return nil, fmt.Errorf("%s names no axes, and its %d pages are too many to be channels: name the axes, as with --axes TC2YX", task.Inputs[0], n)
	}
	format := s.Write.Format
	if format == "" && a.fileEach && (imgio.FormatOf(task.Inputs[0]).IsTIFF() || len(a.fields) > 1) {
		format = imgio.TIFF
	}
	switch {
	case !stain && !a.fileEach:
	case format == imgio.TIFF:
		opts.Depth = cmp.Or(opts.Depth, raster.Float32)
	default:
		opts.Depth = cmp.Or(opts.Depth, slices.MaxFunc(a.fields[0], func(a, b *raster.Image) int { return cmp.Compare(a.Depth, b.Depth) }).Depth)
	}
	fitted, err := pipeline.FitStack(ctx, a.fields, opts)
	if fault, ok := errors.AsType[*pipeline.FieldError](err); ok {
		name := task.Inputs[a.files[fault.Field][fault.Input]]
		if a.pageEach {
			name = fmt.Sprintf("page %d of %s", fault.Input+1, name)
		}
		return nil, fmt.Errorf("%s %s", name, fault.Reason)
	} else if err != nil {
		return nil, err
	}
	result, err := newSeparated(ctx, task, fitted, a.fields[0])
	if err != nil {
		return nil, err
	}
	if a.pageEach {
		result.Notes = append(result.Notes, fmt.Sprintf("The %d pages of %s were taken as its channels; --axes says otherwise.", len(a.fields[0]), task.Inputs[0]))
	}
	if fitted.Sources != nil || fitted.Fields == nil {
		if fitted.Sources != nil && len(a.fields) > 1 {
			result.Notes = append(result.Notes, "The layers show the first page only. The format tiff gives the amounts in all.")
		}
		result.addLayers(s.Codec, inputs)
		return result, nil
	}
	for j := range fitted.Mixing[0] {
		result.layers = append(result.layers, layer{source: fitted.Fields[0], band: j + 1})
	}
	if stain || a.fileEach {
		s.Write.Format = format
		result.addLayerStacks(s.Codec, inputs)
	} else {
		result.addFieldStacks(s.Codec, inputs, a.pageEach)
	}
	return result, nil
}

// measured returns what of meta still holds for amounts: their place in space and time, and no colour profile
// or display range. The layers get the given names and colours.
func measured(meta imgio.Metadata, names []string, luts []imgio.LUT) imgio.Metadata {
	kept := imgio.Metadata{Resolution: meta.Resolution}
	if meta.Stack != nil {
		stack := *meta.Stack
		stack.ChannelNames, stack.Display, kept.Stack = names, imgio.Display{Mode: stack.Display.Mode, LUTs: luts}, &stack
	}
	return kept
}

// addLayerStacks plans a file for each layer, with a page for each field, and previews if those are TIFF.
func (s *separated) addLayerStacks(c Codec, inputs []*imgio.File) {
	for j, channel := range ownChannels(s.Mixing) {
		var luts []imgio.LUT
		if len(inputs) > 1 && inputs[channel].Meta.Stack != nil {
			luts = inputs[channel].Meta.Stack.Display.LUTs
		}
		pages := layersOf(s.Fields...)
		for p := range pages {
			pages[p].band = j + 1
		}
		s.names = append(s.names, s.images.addNumbered(c, "layer", j, layerTag, measured(inputs[0].Meta, nil, luts), pages...))
	}
	if imgio.FormatOf(s.names[0]) == imgio.TIFF {
		s.addPreviews(c)
	}
}

// addFieldStacks plans a stack of layers for each input, and previews that stand for the layers.
func (s *separated) addFieldStacks(c Codec, inputs []*imgio.File, pageEach bool) {
	s.names = s.addPreviews(c)
	c.Write.Format = imgio.TIFF
	fields, own := layersOf(s.Fields...), ownChannels(s.Mixing)
	for f := range fields {
		fields[f].opaque = true // ImageJ's stacks have no alpha
	}
	for i, input := range inputs {
		stack, name, count := cmp.Or(input.Meta.Stack, &imgio.Stack{}), store.StackName, len(input.Pages)
		if len(inputs) > 1 {
			name = store.Numbered("layers", i, imgio.TIFF.Extension())
		} else if pageEach {
			count = 1
		}
		s.images.add(c, name, layerTag, measured(input.Meta, layerNames(own, stack.ChannelNames), layerColours(own, stack.Display.LUTs)), fields[:count]...)
		fields = fields[count:]
	}
}

// addPreviews plans a picture of each layer, and returns their names.
func (s *separated) addPreviews(c Codec) (names []string) {
	opts := c.Write
	if opts.Format != imgio.JPEG {
		opts.Format = imgio.PNG
	}
	projection := pipeline.NewProjection(s.Fields[0].Layers[0])
	for _, field := range layersOf(s.Fields...) {
		s.images.tap(field, func(_ context.Context, rows *raster.Image) error { projection.Add(field.shape(), rows); return nil })
	}
	for j := range s.layers {
		names = append(names, store.Numbered("layer", j, opts.Format.Extension()))
	}
	s.previews = []store.Files{{Names: names, Write: func(ctx context.Context, w []io.Writer) error {
		errs := make([]error, len(w))
		err := par.Each(ctx, len(w), func(j int) { errs[j] = imgio.Encode(ctx, w[j], single(projection.Preview(j)), opts) })
		return cmp.Or(err, cmp.Or(errs...))
	}}}
	s.Notes = append(s.Notes, fmt.Sprintf("The %s files are brightened previews: measure the tiff.", opts.Format))
	return names
}

// ownChannels returns the channel that each layer belongs to: the one in its place, or where layers are fewer its strongest.
func ownChannels(mixing [][]float64) []int {
	own := make([]int, len(mixing[0]))
	for j := range own {
		if own[j] = j; len(own) < len(mixing) {
			own[j] = floats.MaxIdx(mat.Col(nil, j, mat.NewDense(len(mixing), len(own), slices.Concat(mixing...))))
		}
	}
	return own
}

// layerNames calls each layer after its own channel, if the channels have names.
func layerNames(own []int, channelNames []string) (names []string) {
	if len(channelNames) == 0 {
		return nil
	}
	for j, c := range own {
		if names = append(names, channelNames[c]); slices.Contains(own[:j], c) {
			names[j] = fmt.Sprintf("%s (layer %d)", names[j], j+1)
		}
	}
	return names
}

// layerColours gives each layer the colour of its own channel, unless two would then look like one.
func layerColours(own []int, channelLUTs []imgio.LUT) (luts []imgio.LUT) {
	for j, c := range own {
		if len(channelLUTs) == 0 || slices.Contains(own[:j], c) {
			return nil
		}
		luts = append(luts, channelLUTs[c])
	}
	return luts
}
