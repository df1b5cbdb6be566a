package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Version is that of the stored forms. It rises only for a change that an older reader would misread.
const Version = 1

// Manifest opens every record. It tells a later run whose files these are.
type Manifest struct {
	Version int `json:"version"`
	// Inputs are the paths as the user gave them.
	Inputs []string `json:"inputs"`
	Origin string   `json:"origin"`
	// Files names everything in the folder that belongs to the result, apart from the record.
	Files []string `json:"files"`
}

func (m *Manifest) manifest() *Manifest { return m }

// Record is a pointer to a struct that embeds Manifest.
type Record interface{ manifest() *Manifest }

// Folder is the place of a result that has several files and a record. Other files may live beside them.
type Folder struct {
	Dir        string
	RecordName string
	Inputs     []string
	Guard      Guard
}

func (f Folder) path(name string) string { return filepath.Join(f.Dir, name) }

// journalName is where the manifest stands while files are being swapped and there is no record.
func (f Folder) journalName() string { return "." + f.RecordName + ".pending" }

// earlier returns the files of the result that is in the folder now, and whether it may be replaced: it
// was made from the same inputs, or is only the record of a try that gave no layers.
func (f Folder) earlier() (names []string, ours bool) {
	for _, name := range []string{f.journalName(), f.RecordName} {
		var m Manifest
		if ReadRecord(f.path(name), &m) == nil {
			elsewhere := func(name string) bool { return name != filepath.Base(name) }
			fruitless := m.Origin != "" && len(m.Files) == 0
			return slices.DeleteFunc(m.Files, elsewhere), fruitless || m.Origin == Origin(f.Dir, f.Inputs)
		}
	}
	return nil, false
}

// Check returns why the record or one of the named files may not be written, if so.
func (f Folder) Check(names ...string) error {
	if info, err := os.Stat(f.Dir); err == nil && !info.IsDir() {
		return writeError(f.Dir, errors.New("it is a file, and the output is a folder"))
	}
	earlier, ours := f.earlier()
	for _, name := range append([]string{f.RecordName}, names...) {
		listed := func() bool { return ours && (name == f.RecordName || slices.Contains(earlier, name)) }
		if err := f.Guard.Allow(f.path(name), listed); err != nil {
			return err
		}
	}
	return nil
}

// Replace writes files and their record, whose Manifest it fills, in place of an earlier result.
// The record is absent while the files change, so a record always describes a whole result.
// It returns the paths of all that it wrote.
func (f Folder) Replace(ctx context.Context, record Record, files []File) ([]string, error) {
	manifest := record.manifest()
	*manifest = Manifest{Version: Version, Inputs: f.Inputs, Origin: Origin(f.Dir, f.Inputs), Files: []string{}}
	for _, file := range files {
		manifest.Files = append(manifest.Files, file.Name)
	}
	if err := f.Check(manifest.Files...); err != nil {
		return nil, err
	}
	stale, _ := f.earlier()
	stale = slices.DeleteFunc(stale, func(name string) bool { return slices.Contains(manifest.Files, name) })
	journal := *manifest
	journal.Files = slices.Concat(manifest.Files, stale)

	files = slices.Concat([]File{JSON(f.journalName(), journal)}, files, []File{JSON(f.RecordName, record)})
	paths := make([]string, len(files))
	for i := range files {
		files[i].Name = f.path(files[i].Name)
		paths[i] = files[i].Name
	}
	_, absent := os.Stat(f.Dir)
	drafts, err := stage(ctx, files)
	if err == nil {
		err = f.swap(drafts, stale)
	}
	drafts.discard()
	if err != nil {
		if absent != nil {
			_ = os.Remove(f.Dir) // only succeeds on the empty folder that was made for nothing
		}
		return nil, err
	}
	return paths[1:], nil
}

// swap publishes the journal, which is the first draft, and then the rest, of which the record is the last.
func (f Folder) swap(all drafts, stale []string) error {
	if err := all[:1].publish(); err != nil {
		return err
	}
	for _, name := range append([]string{f.RecordName}, stale...) {
		if err := f.Guard.Discard(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := all[1:].publish(); err != nil {
		return err
	}
	return os.Remove(f.path(f.journalName()))
}
