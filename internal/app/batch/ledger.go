package batch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"imgsep/imgio"
	"imgsep/internal/app/job"
	"imgsep/internal/app/store"
)

// ledgerFolder holds a file for each job that was done, so that shards never write the same one.
const ledgerFolder = ".imgsep"

// entry is the ledger's file for a job. Its Inputs are relative to the source, and its Files to the output folder.
type entry struct {
	store.Manifest
	// Sizes are those of Files as they were written.
	Sizes []int64 `json:"sizes"`
	// Earlier lists what an earlier try of the job wrote, and the last one left alone.
	Earlier []string `json:"earlier,omitempty"`
	// Fingerprint is that of the inputs and settings, and empty while the job is being done again.
	Fingerprint string      `json:"fingerprint"`
	Outcome     job.Outcome `json:"outcome"`
	Seconds     float64     `json:"seconds"`
}

// escape returns name in a form that JSON, which holds only UTF-8, keeps. No name has a NUL of its own.
func escape(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return "\x00" + strconv.Quote(name)
}

func unescape(text string) string {
	if quoted, escaped := strings.CutPrefix(text, "\x00"); escaped {
		text, _ = strconv.Unquote(quoted) // an empty name is no local path, and is refused as such
	}
	return text
}

// key returns a name for the job's own files that is safe on any disk.
func key(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:10])
}

func (b Batch) entryPath(name string) string {
	return filepath.Join(b.Out, ledgerFolder, key(name)+".json")
}

// awaitTurn waits until no other process does the job of this name.
func (b Batch) awaitTurn(ctx context.Context, name string) (*store.Turn, error) {
	return store.AwaitTurn(ctx, filepath.Join(b.Out, ledgerFolder, key(name)))
}

func (b Batch) origin() string { return store.Origin(b.Out, []string{b.Source}) }

// pathOf returns the path of a file that an entry lists.
func (b Batch) pathOf(file string) string {
	return filepath.Join(b.Out, filepath.FromSlash(unescape(file)))
}

// lookUp returns the job's entry, or the zero one if this source has no sound entry for it.
func (b Batch) lookUp(name string) entry {
	var e entry
	elsewhere := func(file string) bool { return !filepath.IsLocal(filepath.FromSlash(unescape(file))) }
	if store.ReadRecord(b.entryPath(name), &e) != nil || e.Origin != b.origin() || len(e.Sizes) != len(e.Files) ||
		slices.ContainsFunc(slices.Concat(e.Files, e.Earlier), elsewhere) {
		return entry{}
	}
	return e
}

// digest returns that of the entry's file i, or the zero one if it has none.
func (e entry) digest(i int) store.Digest {
	if i < len(e.Digests) {
		return e.Digests[i]
	}
	return store.Digest{}
}

// claims returns the files of e. It vouches only for the batch's own pages and tables, since a result tells by itself what it was made from.
func (b Batch) claims(e entry) store.Claims {
	claims := store.Claims{}
	for i, file := range slices.Concat(e.Files, e.Earlier) {
		path := b.pathOf(file)
		if claims[path] = (store.Digest{}); strings.HasPrefix(file, pagesFolder+"/") || slices.Contains(b.gatheredPaths(), path) {
			claims[path] = e.digest(i)
		}
	}
	return claims
}

// recall returns the job's row, which is Resumed and complete if the job need not be done again.
func (b Batch) recall(ctx context.Context, j Job) Row {
	e := b.lookUp(j.Name)
	if b.Guard.Force || e.Fingerprint == "" {
		return Row{Job: j}
	}
	if fingerprint, err := b.fingerprint(ctx, j); err != nil || fingerprint != e.Fingerprint {
		return Row{Job: j}
	}
	e.Outcome.Files = []string{}
	for i, file := range e.Files {
		if !intact(b.pathOf(file), e.Sizes[i], e.digest(i)) {
			return Row{Job: j}
		}
		e.Outcome.Files = append(e.Outcome.Files, b.pathOf(file))
	}
	return Row{Job: j, Outcome: e.Outcome, Seconds: e.Seconds, Resumed: true}
}

// intact tells whether an output is still there and whole. An image that the user has retouched counts as
// whole. Other bytes at the very same size are damage, which may well decode.
func intact(path string, size int64, written store.Digest) bool {
	now, err := store.DigestOf(path)
	switch {
	case err != nil:
		return false
	case now.Size == size && written != (store.Digest{}):
		return now == written
	case imgio.FormatOf(path) == "":
		return now.Size == size
	}
	_, err = imgio.Read(path, imgio.ReadOptions{})
	return err == nil
}

// reopen marks a job as not done, and returns the files that it wrote before.
func (b Batch) reopen(ctx context.Context, name string) (store.Claims, error) {
	e := b.lookUp(name)
	if e.Fingerprint == "" {
		return b.claims(e), nil
	}
	e.Fingerprint = ""
	return b.claims(e), store.Put(ctx, store.JSON(b.entryPath(name), e))
}

// enter writes the entry of row, which is done if it has a fingerprint. It keeps what is left of the files earlier.
func (b Batch) enter(ctx context.Context, row Row, fingerprint string, earlier []string) error {
	e := entry{Version: store.Version, Origin: b.origin(), Fingerprint: fingerprint, Outcome: row.Outcome, Seconds: row.Seconds}
	e.Outcome.Files = nil
	for _, input := range row.Inputs {
		e.Inputs = append(e.Inputs, escape(store.Relative(b.Source, input)))
	}
	listed := func(path string) string {
		relative, _ := filepath.Rel(b.Out, path) // every output is named from b.Out
		return escape(filepath.ToSlash(relative))
	}
	var err error
	if e.Digests, err = store.Digests(ctx, row.Files); err != nil {
		return err
	}
	for i, path := range row.Files {
		e.Files, e.Sizes = append(e.Files, listed(path)), append(e.Sizes, e.Digests[i].Size)
	}
	for _, path := range earlier {
		if !slices.Contains(row.Files, path) {
			e.Earlier = append(e.Earlier, listed(path))
		}
	}
	return store.Put(ctx, store.JSON(b.entryPath(row.Name), e))
}

// remaining returns the files of claims that still exist.
func remaining(claims store.Claims) (paths []string) {
	for path := range claims {
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func (b Batch) fingerprint(ctx context.Context, j Job) (string, error) {
	var names []string
	for _, input := range j.Inputs {
		names = append(names, filepath.Base(input))
	}
	return Fingerprint(ctx, fmt.Sprintf("%q %q", b.Settings, names), slices.Concat(j.Inputs, j.Truths))
}

// Fingerprint returns a text that changes with settings and with the content of the files at paths.
func Fingerprint(ctx context.Context, settings string, paths []string) (string, error) {
	digests, err := store.Digests(ctx, paths)
	all := sha256.New()
	fmt.Fprintln(all, settings)
	for _, d := range digests {
		fmt.Fprintln(all, d.Size, d.CRC)
	}
	return hex.EncodeToString(all.Sum(nil)[:16]), err
}
