// Package job does one piece of work from files to files: it reads the inputs,
// calls package pipeline, scores the result and stores it. The commands for one
// job and those for a folder all go through it.
package job

import (
	"errors"
	"fmt"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/pipeline"
	"imgsep/pipeline/report"
	"imgsep/pipeline/store"
	"imgsep/pipeline/verdict"
)

// Task names the files of one job.
type Task struct {
	Inputs []string
	// Truths are the images to score against, if any.
	Truths []string
	// Output is a folder for a Separation or a Mixing, and a file otherwise.
	Output string
	Guard  store.Guard
	// Report asks for a web page beside the result.
	Report bool
	// Listing is set for a job of a batch.
	Listing *Listing
}

// blame names the file in an error that points at one of the task's images.
func (t Task) blame(err error) error {
	if fault, ok := errors.AsType[*pipeline.TruthError](err); ok {
		return fmt.Errorf("%s %s", t.Truths[fault.Truth], fault.Reason)
	}
	if fault, ok := errors.AsType[*pipeline.InputError](err); ok {
		return fmt.Errorf("%s %s", t.Inputs[min(fault.Input, len(t.Inputs)-1)], fault.Reason)
	}
	return err
}

// Outcome is what every kind of job tells of itself.
type Outcome struct {
	verdict.Finding
	Notes []string      `json:"notes,omitempty"`
	Score *report.Score `json:"score,omitempty"`
	// Files are the paths that were written.
	Files []string `json:"files"`
}

// Codec says how images are read and written.
type Codec struct {
	Read imgio.ReadOptions
	// Write may leave the format open: it is then PNG, or TIFF for what PNG cannot hold.
	Write imgio.WriteOptions
}

// options returns how to write an image of the given shape.
func (c Codec) options(pages, channels int, depth raster.Depth) imgio.WriteOptions {
	opts := c.Write
	if opts.Format == "" {
		opts.Format = imgio.PNG
		if pages > 1 || depth == raster.Float32 || (channels != 1 && channels != 3) {
			opts.Format = imgio.TIFF
		}
	}
	return opts
}

func (c Codec) optionsFor(content *imgio.File) imgio.WriteOptions {
	return c.options(len(content.Pages), content.Pages[0].Channels, content.Pages[0].Depth)
}

// checkFit refuses, before any work, an input whose like cannot be written in the chosen format.
func (c Codec) checkFit(path string, input *imgio.File) error {
	if err := input.Fits(c.optionsFor(input).Format); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// numbered returns the file, such as layer-1.png, that holds content.
func (c Codec) numbered(kind string, index int, content *imgio.File) store.File {
	opts := c.optionsFor(content)
	return store.Image(store.Numbered(kind, index, opts.Format.Extension()), content, opts)
}

// single returns the file that holds one image.
func single(image *raster.Image, meta imgio.Metadata) *imgio.File {
	return &imgio.File{Pages: []*raster.Image{image}, Meta: meta}
}

func firstPages(files []*imgio.File) []*raster.Image {
	images := make([]*raster.Image, len(files))
	for i, file := range files {
		images[i] = file.Pages[0]
	}
	return images
}
