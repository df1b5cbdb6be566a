package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"imgsep/imgio"
	"imgsep/imgio/raster"
)

// Files are outputs that are yet to be written, all at one time.
type Files struct {
	// Names are within the folder for a Folder, and paths otherwise.
	Names []string
	// Write is given a writer for each name, which is an io.WriterAt too.
	Write func(ctx context.Context, w []io.Writer) error
}

// File returns the one file that write makes.
func File(name string, write func(ctx context.Context, w io.Writer) error) Files {
	return Files{[]string{name}, func(ctx context.Context, w []io.Writer) error { return write(ctx, w[0]) }}
}

// Bytes returns the file that holds content.
func Bytes(name string, content []byte) Files {
	return File(name, func(_ context.Context, w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Image returns the file that holds content.
func Image(name string, content *imgio.File, opts imgio.WriteOptions) Files {
	return File(name, func(ctx context.Context, w io.Writer) error { return imgio.Encode(ctx, w, content, opts) })
}

// Pyramid returns the OME-TIFF file that holds pages.
func Pyramid(name string, pages []*raster.Tiled, meta imgio.Metadata, opts imgio.PyramidOptions) Files {
	return File(name, func(ctx context.Context, w io.Writer) error {
		return imgio.WritePyramid(ctx, w.(io.WriterAt), pages, meta, opts)
	})
}

// JSON returns the file that holds value as indented JSON.
func JSON[T any](name string, value T) Files {
	return File(name, func(_ context.Context, w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	})
}

// Put writes a file that is no result, such as an entry of a ledger, in place of what is there.
func Put(ctx context.Context, file Files) error {
	turn, err := AwaitTurn(ctx, file.Names[0])
	if err != nil {
		return err
	}
	defer turn.End()
	d := &draft{path: file.Names[0], turn: turn}
	if err := stage(ctx, []Files{file}, d); err != nil {
		return err
	}
	return publish(d)
}

func namesOf(files []Files) (names []string) {
	for _, f := range files {
		names = append(names, f.Names...)
	}
	return names
}

// draft is a file that is written under a hidden name, and gets its own once all files of the result are complete.
type draft struct {
	path string
	turn *Turn
	// label, if set, is the text in the file after which its seal belongs.
	label string

	file *os.File
	seal string
}

func (d *draft) Write(p []byte) (int, error) {
	n, err := d.file.Write(p)
	return n, writeError(d.path, err)
}

func (d *draft) WriteAt(p []byte, offset int64) (int, error) {
	n, err := d.file.WriteAt(p, offset)
	return n, writeError(d.path, err)
}

// stage writes files in order, into drafts, of which there is one for each of their names.
func stage(ctx context.Context, files []Files, drafts ...*draft) (err error) {
	var finishing errgroup.Group // the disk works on one file while the next is made
	defer func() { err = cmp.Or(ctx.Err(), err, finishing.Wait()) }()
	for _, f := range files {
		var writers []io.Writer
		for _, d := range drafts[:len(f.Names)] {
			if d.file, err = os.Create(filepath.Join(d.turn.folder, rand.Text())); err != nil {
				err = writeError(d.path, err)
				break
			}
			writers = append(writers, d)
		}
		if err == nil {
			err = f.Write(ctx, writers)
		}
		for _, d := range drafts[:len(writers)] {
			if err != nil {
				d.file.Close()
				continue
			}
			finishing.Go(func() error { return writeError(d.path, cmp.Or(d.finish(), d.file.Close())) })
		}
		if drafts = drafts[len(writers):]; err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) finish() (err error) {
	if d.label != "" {
		if d.seal, err = seal(d.file, d.label); err != nil {
			return err
		}
	}
	return d.file.Sync() // or a power cut could leave the name on an empty file
}

// publish gives drafts their names, in order.
func publish(drafts ...*draft) error {
	for _, d := range drafts {
		if err := os.Rename(d.file.Name(), d.path); err != nil {
			return writeError(d.path, err)
		}
	}
	return nil
}

// writeError names the file that the user asked for, in place of its draft.
func writeError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", path, cause(err))
}

// cause returns an error of the file system without its operation and path.
func cause(err error) error {
	if fault, ok := errors.AsType[*fs.PathError](err); ok {
		return fault.Err
	}
	if fault, ok := errors.AsType[*os.LinkError](err); ok {
		return fault.Err
	}
	return err
}

// IsFull tells whether err says that the disk, or the user's share of it, is full.
func IsFull(err error) bool {
	return slices.ContainsFunc(fullDisk, func(full error) bool { return errors.Is(err, full) })
}
