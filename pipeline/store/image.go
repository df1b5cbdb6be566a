package store

import (
	"context"
	"io"
	"math"
	"path/filepath"

	"imgsep/imgio"
)

// Image returns the file that holds content.
func Image(name string, content *imgio.File, opts imgio.WriteOptions) File {
	return File{Name: name, Write: func(ctx context.Context, w io.Writer) error { return imgio.Encode(ctx, w, content, opts) }}
}

// Lone is the place of a result that is one file with no record. A tag inside it tells where it came from.
type Lone struct {
	Path   string
	Inputs []string
	Guard  Guard
}

// Tag returns the text that marks a file at l.Path as made from l.Inputs.
func (l Lone) Tag() string { return "imgsep " + Origin(filepath.Dir(l.Path), l.Inputs) }

// Check returns why the image may not be written, if so.
func (l Lone) Check() error {
	return l.Guard.Allow(l.Path, func() bool {
		header, err := imgio.Probe(l.Path, imgio.ReadOptions{MaxPixels: math.MaxInt64})
		return err == nil && header.Tag == l.Tag()
	})
}

// Image returns the tagged file that holds content, for Put.
func (l Lone) Image(content *imgio.File, opts imgio.WriteOptions) File {
	opts.Tag = l.Tag()
	return Image(l.Path, content, opts)
}
