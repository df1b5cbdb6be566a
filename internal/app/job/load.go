package job

import (
	"context"
	"runtime"
	"slices"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/store"
)

// loaded is the content of a task's files, all in the colour profile of the first input.
type loaded struct {
	// Codec is the one for these inputs.
	Codec
	inputs []*imgio.File
	// truths are the first pages of truthFiles.
	truths     []*raster.Image
	truthFiles []*imgio.File
	sources    store.Sources
	// notes tell what was chosen in reading.
	notes []string
}

// manyBytes is the size of inputs beside which a collection costs nothing.
const manyBytes = 50e6

// load reads the task's files for a job that d describes, unless their headers show that memory would not do.
func (c Codec) load(ctx context.Context, task Task, d demand) (loaded, error) {
	return c.loadFrom(ctx, task, d, slices.Concat(task.Inputs, task.DrawnOn))
}

// loadFrom is load for a result that is made from sources.
func (c Codec) loadFrom(ctx context.Context, task Task, d demand, sources []string) (loaded, error) {
	paths := slices.Concat(task.Inputs, task.Truths)
	headers, err := c.probe(ctx, task)
	if err != nil {
		return loaded{}, err
	}
	if err := admit(task.Inputs, d.memory(task, headers), MemoryAtHand()); err != nil {
		return loaded{}, err
	}
	l := loaded{Codec: c.after(headers[0], d.depth)}
	// Before the pixels, so that a file which is replaced meanwhile is not claimed as the source.
	if l.sources, err = store.NewSources(ctx, d.kind, sources); err != nil {
		return loaded{}, err
	}
	files, err := c.readAll(ctx, paths)
	if err != nil {
		return loaded{}, err
	}
	if d.memory(Task{}, headers) > d.Fixed+manyBytes {
		runtime.GC() // the collector would otherwise pace itself by what the decoders held
	}
	l.inputs, l.truthFiles = files[:len(task.Inputs)], files[len(task.Inputs):]
	l.truths = firstPages(l.truthFiles)
	for i, file := range files {
		for _, warning := range file.Warnings {
			if c.Listener != nil {
				c.Listener.Damaged(paths[i], warning)
			}
		}
	}
	for i, input := range l.inputs {
		if h := headers[i]; c.Write.Format == Same && h.Copyable() && h.Format == l.Write.Format {
			l.originals = append(l.originals, original{paths[i], input.Pages[0]})
		}
	}
	return l, nil
}

// probe returns the headers of the task's inputs and then of its truths.
func (c Codec) probe(ctx context.Context, task Task) (headers []imgio.Header, err error) {
	paths := slices.Concat(task.Inputs, task.Truths)
	headers = make([]imgio.Header, len(paths))
	for i, path := range paths {
		if headers[i], err = c.header(ctx, path); err != nil {
			return nil, err
		}
	}
	return headers, nil
}

func firstPages(files []*imgio.File) []*raster.Image {
	images := make([]*raster.Image, len(files))
	for i, file := range files {
		images[i] = file.Pages[0]
	}
	return images
}
