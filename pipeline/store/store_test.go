package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"imgsep/imgio"
	"imgsep/imgio/raster"
)

func text(name, content string) File { return Bytes(name, []byte(content)) }

// tree returns the content of every file below dir; a record's and a folder's are left empty.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		if strings.HasSuffix(name, ".json") {
			content = nil
		}
		files[name] = string(content)
		return err
	})
	must(t, err)
	delete(files, ".")
	return files
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantTree(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if got := tree(t, dir); !maps.Equal(got, want) {
		t.Fatalf("%s holds %q, want %q", dir, got, want)
	}
}

// scene returns a folder that holds a result of two layers, in a new working folder.
func scene(t *testing.T) Folder {
	t.Helper()
	t.Chdir(t.TempDir())
	must(t, Put(t.Context(), text("a", "a"), text("b", "b"), text("c", "c")))
	f := Folder{Dir: "out", RecordName: ResultName, Inputs: []string{"a", "b"}}
	must(t, replace(t, f, text("one", "old"), text("two", "old")))
	return f
}

func replace(t *testing.T, f Folder, files ...File) error {
	_, err := f.Replace(t.Context(), &Result{}, files)
	return err
}

var untouched = map[string]string{ResultName: "", "one": "old", "two": "old"}

func TestEarlierResultIsReplacedWhole(t *testing.T) {
	f := scene(t)
	must(t, Put(t.Context(), text("out/mine", "kept")))
	absolute, err := filepath.Abs("a")
	must(t, err)
	f.Inputs = []string{"./b", absolute}
	must(t, replace(t, f, text("one", "new")))
	wantTree(t, "out", map[string]string{ResultName: "", "one": "new", "mine": "kept"})
}

func TestResultMovesWithItsInputs(t *testing.T) {
	f := scene(t)
	moved := t.TempDir()
	must(t, os.CopyFS(moved, os.DirFS(".")))
	t.Chdir(moved)
	must(t, f.Check("one"))
}

func TestOtherFilesNeedForce(t *testing.T) {
	for name, change := range map[string]func(*Folder) error{
		"other inputs":       func(f *Folder) error { f.Inputs = []string{"a", "c"}; return nil },
		"a damaged record":   func(*Folder) error { return os.Truncate("out/result.json", 20) },
		"a file of the user": func(*Folder) error { return os.WriteFile("out/three", []byte("mine"), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			f := scene(t)
			must(t, change(&f))
			before, files := tree(t, "out"), []File{text("one", "new"), text("two", "new"), text("three", "new")}
			if err := replace(t, f, files...); !errors.Is(err, ErrExists) {
				t.Fatalf("got %v", err)
			}
			wantTree(t, "out", before)
			f.Guard.Force = true
			must(t, replace(t, f, files...))
			wantTree(t, "out", map[string]string{ResultName: "", "one": "new", "two": "new", "three": "new"})
		})
	}
}

func TestInputsSurviveForce(t *testing.T) {
	f := scene(t)
	must(t, os.Symlink("out/two", "link"))
	f.Inputs = []string{"link"}
	f.Guard = NewGuard(true, f.Inputs)
	if err := replace(t, f, text("two", "new")); !errors.Is(err, ErrInput) {
		t.Fatalf("got %v", err)
	}
	must(t, replace(t, f, text("one", "new")))
	wantTree(t, "out", map[string]string{ResultName: "", "one": "new", "two": "old"})
}

func TestRecordCannotClaimFilesElsewhere(t *testing.T) {
	f := scene(t)
	must(t, Put(t.Context(), JSON("out/result.json", Manifest{Version: Version, Origin: Origin("out", f.Inputs), Files: []string{"../c", "..", ""}})))
	must(t, replace(t, f))
	if tree(t, ".")["c"] != "c" {
		t.Fatal("a file outside the result was removed")
	}
}

func TestFailedWriteChangesNothing(t *testing.T) {
	f := scene(t)
	full := File{Name: "two", Write: func(context.Context, io.Writer) error {
		return &fs.PathError{Op: "write", Path: "draft", Err: syscall.ENOSPC}
	}}
	err := replace(t, f, text("one", "new"), full)
	if !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), filepath.Join("out", "two")) {
		t.Fatalf("got %v", err)
	}
	wantTree(t, "out", untouched)

	f.Dir = "fresh"
	if replace(t, f, full) == nil {
		t.Fatal("no error")
	}
	if _, left := tree(t, ".")["fresh"]; left {
		t.Fatal("an empty folder was left")
	}
}

func TestInterruptedWriteChangesNothing(t *testing.T) {
	f := scene(t)
	ctx, interrupt := context.WithCancel(t.Context())
	last := File{Name: "two", Write: func(context.Context, io.Writer) error { interrupt(); return nil }}
	if _, err := f.Replace(ctx, &Result{}, []File{text("one", "new"), last}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	wantTree(t, "out", untouched)
}

// A killed process leaves its drafts, and may have published any number of them.
func TestNextRunMendsAKilledOne(t *testing.T) {
	for published := range 4 {
		f := scene(t)
		journal := Manifest{Version: Version, Origin: Origin("out", f.Inputs), Files: []string{"one", "three", "two"}}
		drafts, err := stage(t.Context(), []File{
			JSON(f.path(f.journalName()), journal), text("out/one", "half"), text("out/three", "half"), text("out/result.json", ""),
		})
		must(t, err)
		must(t, drafts[:published].publish())
		if published > 1 {
			must(t, os.Remove("out/result.json"))
		}
		must(t, replace(t, f, text("one", "new"), text("three", "new")))
		wantTree(t, "out", map[string]string{ResultName: "", "one": "new", "three": "new"})
	}
}

func TestLoneImageIsKnownByItsTag(t *testing.T) {
	scene(t)
	lone := Lone{Path: "sharp.png", Inputs: []string{"a"}}
	must(t, Put(t.Context(), lone.Image(&imgio.File{Pages: []*raster.Image{raster.New(2, 2, 1, raster.Uint8)}}, imgio.WriteOptions{})))
	must(t, lone.Check())
	for _, other := range []Lone{{Path: "sharp.png", Inputs: []string{"b"}}, {Path: "c", Inputs: []string{"a"}}} {
		if err := other.Check(); !errors.Is(err, ErrExists) {
			t.Errorf("%v: got %v", other, err)
		}
	}
}

func TestReadCalibration(t *testing.T) {
	t.Chdir(t.TempDir())
	const sound = `{"version": 1, "verdict": "separated", "mixing": [[1, 0.5], [0.5, 1]], "later": true}`
	for content, want := range map[string]string{
		sound:            "",
		"\uFEFF" + sound: "",
		"\xFF\xFE" + strings.Join(strings.Split(sound, ""), "\x00") + "\x00": "",
		"\n" + sound[:30]:                        "is damaged at line 2",
		"":                                       "not a record",
		strings.Replace(sound, "0.5", "null", 1): "null",
		strings.Replace(sound, "0.5", "\n\n\"0.5\"", 1): "line 3: it has a string",
		`{"mixing": [[1]]}`:                             "no version",
		`{"version": 2, "mixing": "another form"}`:      "newer imgsep",
		`{"version": 1, "verdict": "inseparable"}`:      "no separation",
	} {
		must(t, Put(t.Context(), text("r.json", content)))
		record, err := ReadCalibration("r.json")
		if want == "" && (err != nil || record.Mixing[0][1] != 0.5) {
			t.Errorf("%q: got %v, %v", content, record, err)
		}
		if want != "" && (err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "r.json")) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}
