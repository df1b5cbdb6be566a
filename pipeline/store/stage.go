package store

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// File is an output that is yet to be written.
type File struct {
	// Name is a name within the folder for a Folder, and a path otherwise.
	Name  string
	Write func(ctx context.Context, w io.Writer) error
}

// Bytes returns the file that holds content.
func Bytes(name string, content []byte) File {
	return File{Name: name, Write: func(_ context.Context, w io.Writer) error {
		_, err := w.Write(content)
		return err
	}}
}

// JSON returns the file that holds value as indented JSON.
func JSON[T any](name string, value T) File {
	return File{Name: name, Write: func(_ context.Context, w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}}
}

// Put writes files, replacing what is there. None appears before all are complete.
func Put(ctx context.Context, files ...File) error {
	drafts, err := stage(ctx, files)
	defer drafts.discard()
	if err != nil {
		return err
	}
	return drafts.publish()
}

// draft is a file that is written under a hidden name beside its path.
type draft struct {
	path, hidden string
}

type drafts []draft

// sideBySide bounds the files that are open, and the encoders' buffers, for one result.
const sideBySide = 4

// stage writes the drafts of files side by side. The caller discards them, also after an error.
func stage(ctx context.Context, files []File) (drafts, error) {
	taken := map[string]bool{}
	for _, file := range files {
		path := resolve(file.Name)
		if taken[path] {
			return nil, fmt.Errorf("%s is named twice as an output", file.Name)
		}
		taken[path] = true
	}
	all := make(drafts, len(files))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	for i, file := range files {
		group.Go(func() error { return writeError(file.Name, all[i].write(groupCtx, file)) })
	}
	err := group.Wait()
	if ctx.Err() != nil {
		return all, ctx.Err()
	}
	return all, err
}

func (d *draft) write(ctx context.Context, file File) error {
	// The folder's name follows from the file's, so that the next run clears what a killed one left.
	// The draft's own name is random, so that two runs at once never publish each other's half.
	sum := sha256.Sum256([]byte(filepath.Base(file.Name)))
	folder := filepath.Join(filepath.Dir(file.Name), fmt.Sprintf(".imgsep-partial-%x", sum[:6]))
	if err := errors.Join(os.RemoveAll(folder), os.MkdirAll(folder, 0o777)); err != nil {
		return err
	}
	d.path, d.hidden = file.Name, filepath.Join(folder, rand.Text())
	out, err := os.Create(d.hidden)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 64<<10)
	if err = file.Write(ctx, buffered); err == nil {
		err = buffered.Flush()
	}
	return cmp.Or(err, out.Close())
}

// publish gives the drafts their names, in order.
func (all drafts) publish() error {
	for _, d := range all {
		if err := os.Rename(d.hidden, d.path); err != nil {
			return writeError(d.path, err)
		}
	}
	return nil
}

func (all drafts) discard() {
	for _, d := range all {
		if d.hidden != "" {
			_ = os.Remove(d.hidden) // already gone if it was published
			_ = os.Remove(filepath.Dir(d.hidden))
		}
	}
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
