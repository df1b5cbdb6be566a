package batch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"

	"imgsep/imgio"
	"imgsep/pipeline/job"
	"imgsep/pipeline/store"
)

// ledgerFolder holds a file for each job that was done, so that shards never write the same one.
const ledgerFolder = ".imgsep"

// entry is the ledger's file for a job. Its Inputs are relative to the source, and its Files to the output folder.
type entry struct {
	store.Manifest
	// Sizes are those of Files as they were written.
	Sizes []int64 `json:"sizes"`
	// Fingerprint is that of the inputs and settings, and empty while the job is being done again.
	Fingerprint string      `json:"fingerprint"`
	Outcome     job.Outcome `json:"outcome"`
	Seconds     float64     `json:"seconds"`
}

// key returns a name for the job's own files that is safe on any disk.
func key(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:10])
}

func (b Batch) entryPath(name string) string {
	return filepath.Join(b.Out, ledgerFolder, key(name)+".json")
}

func (b Batch) origin() string { return store.Origin(b.Out, []string{b.Source}) }

// lookUp returns the job's entry and the paths of its files, or nothing if this source has no sound entry for it.
func (b Batch) lookUp(name string) (entry, []string) {
	var e entry
	if store.ReadRecord(b.entryPath(name), &e) != nil || e.Origin != b.origin() || len(e.Sizes) != len(e.Files) {
		return entry{}, nil
	}
	var paths []string
	for _, file := range e.Files {
		if file = filepath.FromSlash(file); !filepath.IsLocal(file) {
			return entry{}, nil
		}
		paths = append(paths, filepath.Join(b.Out, file))
	}
	return e, paths
}

// recall returns the job's row, which is Resumed and complete if the job need not be done again.
func (b Batch) recall(j Job) Row {
	e, paths := b.lookUp(j.Name)
	if b.Guard.Force || e.Fingerprint == "" || !slices.EqualFunc(paths, e.Sizes, intact) {
		return Row{Job: j}
	}
	if fingerprint, err := b.fingerprint(j); err != nil || fingerprint != e.Fingerprint {
		return Row{Job: j}
	}
	e.Outcome.Files = paths
	return Row{Job: j, Outcome: e.Outcome, Seconds: e.Seconds, Resumed: true}
}

// intact tells whether an output is still there and whole. An image that the user has retouched counts as whole.
func intact(path string, size int64) bool {
	info, err := os.Stat(path)
	if err != nil || info.Size() == size {
		return err == nil
	}
	_, err = imgio.Read(path, imgio.ReadOptions{})
	return err == nil
}

// reopen marks a job as not done, and returns the files that it wrote before.
func (b Batch) reopen(ctx context.Context, name string) ([]string, error) {
	e, paths := b.lookUp(name)
	if e.Fingerprint == "" {
		return paths, nil
	}
	e.Fingerprint = ""
	return paths, store.Put(ctx, store.JSON(b.entryPath(name), e))
}

// newEntry returns the entry that claims paths, which need not exist yet.
func (b Batch) newEntry(inputs, paths []string) (entry, error) {
	e := entry{Manifest: store.Manifest{Version: store.Version, Origin: b.origin()}, Sizes: make([]int64, len(paths))}
	for _, input := range inputs {
		e.Inputs = append(e.Inputs, store.Relative(b.Source, input))
	}
	for i, path := range paths {
		relative, err := filepath.Rel(b.Out, path)
		if err != nil {
			return e, err
		}
		e.Files = append(e.Files, filepath.ToSlash(relative))
		if info, err := os.Stat(path); err == nil {
			e.Sizes[i] = info.Size()
		}
	}
	return e, nil
}

// enter marks the job of row as done.
func (b Batch) enter(ctx context.Context, row Row, fingerprint string) error {
	e, err := b.newEntry(row.Inputs, row.Files)
	if err != nil {
		return err
	}
	e.Fingerprint, e.Outcome, e.Seconds = fingerprint, row.Outcome, row.Seconds
	e.Outcome.Files = nil
	return store.Put(ctx, store.JSON(b.entryPath(row.Name), e))
}

func (b Batch) fingerprint(j Job) (string, error) {
	var names []string
	for _, input := range j.Inputs {
		names = append(names, filepath.Base(input))
	}
	return Fingerprint(fmt.Sprintf("%q %q", b.Settings, names), slices.Concat(j.Inputs, j.Truths))
}

// Fingerprint returns a text that changes with settings and with the content of the files at paths.
// Their dates play no part: copying changes those, and some editors keep them.
func Fingerprint(settings string, paths []string) (string, error) {
	all := sha256.New()
	fmt.Fprintln(all, settings)
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
		size, err := io.Copy(sum, file)
		file.Close()
		if err != nil {
			return "", err
		}
		fmt.Fprintln(all, size, sum.Sum32())
	}
	return hex.EncodeToString(all.Sum(nil)[:16]), nil
}
