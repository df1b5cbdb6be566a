package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/store"
	"imgsep/internal/par"
	"imgsep/pipeline"
)

// isStack reports whether the mixtures are the channels of inputs, and not the inputs themselves.
func (s Separation) isStack(paths []string, inputs []*imgio.File) bool {
	if method := s.Options.Method(); method.Mode != "" {
		return method.Stack
	}
	// A script saves channels as deep grey pages that name no axes, which no camera does with photos.
	page := inputs[0].Pages[0]
	if page.Bands || greyPages(inputs) && (inputs[0].Meta.Stack != nil || page.Depth != raster.Uint8) {
		return true
	}
	for i, input := range inputs {
		if !fromMicroscope(paths[i], input) {
			return false
		}
	}
	return true
}

// fromMicroscope reports whether a file holds a microscope's channels, even if it stores them as colours or has only one.
func fromMicroscope(path string, input *imgio.File) bool {
	page, stack := input.Pages[0], input.Meta.Stack
	return stack != nil && (strings.EqualFold(filepath.Ext(path), ".lsm") || page.Depth != raster.Uint8 && (len(stack.ChannelNames) > 0 || page.Channels > 1))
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
	// files holds, for each image of fields, the index of its file in paths.
	files [][]int
	paths []string
	// channelNames are those that the files give, or else, with a file for each channel, the files' own.
	channelNames []string
	// fileEach says that each channel is a file, and pageEach that each is a page of one file.
	fileEach, pageEach bool
}

func arrange(paths []string, inputs []*imgio.File) (arrangement, error) {
	first := inputs[0].Pages
	namedColours := first[0].Channels > 1 && fromMicroscope(paths[0], inputs[0]) && len(inputs[0].Meta.Stack.ChannelNames) > 1
	a := arrangement{paths: paths, fileEach: len(inputs) > 1 && !first[0].Bands && !namedColours, pageEach: greyPages(inputs)}
	for i, input := range inputs {
		switch names := cmp.Or(input.Meta.Stack, &imgio.Stack{}).ChannelNames; {
		case a.fileEach && len(names) != 1:
			a.channelNames = append(a.channelNames, store.Stem(paths[i]))
		case a.fileEach || i == 0:
			a.channelNames = append(a.channelNames, names...)
		}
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

// fieldsOf returns how many fields input has a part in.
func (a arrangement) fieldsOf(input *imgio.File) int {
	if a.pageEach {
		return 1
	}
	return len(input.Pages)
}

// blame names the file in an error that points at one of the fields' images.
func (a arrangement) blame(err error) error {
	fault, ok := errors.AsType[*pipeline.FieldError](err)
	if !ok {
		return err
	}
	name := a.paths[a.files[fault.Field][fault.Input]]
	if a.pageEach {
		name = fmt.Sprintf("page %d of %s", fault.Input+1, name)
	}
	return fmt.Errorf("%s %s", name, fault.Reason)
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
	if n := len(a.fields[0]); a.pageEach && !stain && n > pipeline.MaxLayers && opts.SkipChannels == nil {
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
	opts.ChannelNames = a.channelNames
	controls, err := a.findControls(ctx, inputs, opts)
	if err != nil {
		return nil, err
	} else if controls != nil {
		opts.Controls, opts.Layers = controls, cmp.Or(opts.Layers, len(controls))
	}
	var notes []string
	if opts.Deblur && !stain {
		if opts.Deconvolve, notes, err = s.deconvolution(a, inputs); err != nil {
			return nil, err
		} else if opts.Deconvolve != nil {
			for _, input := range inputs {
				input.Meta = s.Function.calibrated(input.Meta, *opts.Deconvolve, a.fieldsOf(input))
			}
		}
	}
	fitted, err := pipeline.FitStack(ctx, a.fields, opts)
	if err != nil {
		return nil, a.blame(err)
	}
	result, err := newSeparated(ctx, task, fitted, a.fields[0])
	if err != nil {
		return nil, err
	}
	if result.Notes = append(result.Notes, notes...); fitted.Deconvolution != nil {
		result.Notes = append(result.Notes, describe(fitted.Deconvolution, *opts.Deconvolve))
	}
	if controls != nil {
		result.Notes = append(result.Notes, "Each file shows one dye, so they were taken as controls.")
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
	stack := *cmp.Or(meta.Stack, &imgio.Stack{})
	stack.ChannelNames, stack.Display = names, imgio.Display{Mode: stack.Display.Mode, LUTs: luts}
	return imgio.Metadata{Resolution: meta.Resolution, Stack: &stack}
}

// addLayerStacks plans a file for each layer, with a page for each field, and previews if those are TIFF.
func (s *separated) addLayerStacks(c Codec, inputs []*imgio.File) {
	for j := range s.Names {
		var luts []imgio.LUT
		if home := s.Channels.Home; home != nil && len(inputs) > 1 && inputs[home[j]-1].Meta.Stack != nil {
			luts = inputs[home[j]-1].Meta.Stack.Display.LUTs
		}
		pages := layersOf(s.Fields...)
		for p := range pages {
			pages[p].band = j + 1
		}
		s.names = append(s.names, s.images.addNumbered(c, "layer", j, layerTag, measured(inputs[0].Meta, s.Names[j:j+1], luts), pages...))
	}
	if imgio.FormatOf(s.names[0]) == imgio.TIFF {
		s.addPreviews(c)
	}
}

// addFieldStacks plans a stack of layers for each input, and previews that stand for the layers.
func (s *separated) addFieldStacks(c Codec, inputs []*imgio.File, pageEach bool) {
	s.names = s.addPreviews(c)
	c.Write.Format = imgio.TIFF
	fields := layersOf(s.Fields...)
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
		s.images.add(c, name, layerTag, measured(input.Meta, s.Names, layerColours(s.Channels.Home, stack.Display.LUTs)), fields[:count]...)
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

// layerColours gives each layer the colour of its home channel, which counts from 1, unless two would then look like one.
func layerColours(home []int, channelLUTs []imgio.LUT) (luts []imgio.LUT) {
	for j, c := range home {
		if len(channelLUTs) == 0 || slices.Contains(home[:j], c) {
			return nil
		}
		luts = append(luts, channelLUTs[c-1])
	}
	return luts
}
