package store

import (
	"bytes"
	"context"
	"io"
	"math"
	"os"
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

// tag returns the text that marks a file at l.Path as made from l.Inputs.
func (l Lone) tag() string { return "imgsep " + Origin(filepath.Dir(l.Path), l.Inputs) }

// pageTag is the comment that ends a web page.
func (l Lone) pageTag() []byte { return []byte("<!-- " + l.tag() + " -->\n") }

// tagged tells whether the image or web page at l.Path was made from l.Inputs.
func (l Lone) tagged() bool {
	if filepath.Ext(l.Path) == filepath.Ext(ReportName) {
		text, err := os.ReadFile(l.Path)
		return err == nil && bytes.HasSuffix(text, l.pageTag())
	}
	header, err := imgio.Probe(l.Path, imgio.ReadOptions{MaxPixels: math.MaxInt64})
	return err == nil && header.Tag == l.tag()
}

// Check returns why the file may not be written, if so.
func (l Lone) Check() error { return l.Guard.Allow(l.Path, l.tagged) }

// Discard removes the file if it is an earlier result of l.Inputs.
func (l Lone) Discard() error {
	if !l.tagged() {
		return nil
	}
	return l.Guard.Discard(l.Path)
}

// Page returns the tagged file that holds a web page, for Put.
func (l Lone) Page(page File) File {
	return File{Name: l.Path, Write: func(ctx context.Context, w io.Writer) error {
		if err := page.Write(ctx, w); err != nil {
			return err
		}
		_, err := w.Write(l.pageTag())
		return err
	}}
}

// Image returns the tagged file that holds content, for Put.
func (l Lone) Image(content *imgio.File, opts imgio.WriteOptions) File {
	opts.Tag = l.tag()
	return Image(l.Path, content, opts)
}
