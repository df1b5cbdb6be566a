package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/store"
	"imgsep/internal/vec"
	"imgsep/pipeline"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"imgsep": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "sample": sample, "describe": describe, "cut": cut, "await": await, "stamp": stamp, "soften": soften,
			"negative": negative, "flash": flash,
		},
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
	})
}

// exits STATUS COMMAND... runs a command that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if failure, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(failure.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// sample NAME WIDTHxHEIGHT DIR writes the inputs of an exhibit as DIR/in-1.png..., and its truths as truths/DIR/truth-1.png...
func sample(ts *testscript.TestScript, _ bool, args []string) {
	var size image.Point
	_, err := fmt.Sscanf(args[1], "%dx%d", &size.X, &size.Y)
	ts.Check(err)
	ctx := context.Background()
	scene, err := exhibits[slices.IndexFunc(exhibits, func(e exhibit) bool { return e.name == args[0] })].build(ctx, size)
	ts.Check(err)
	_, _, err = writeScene(ctx, scene, ts.MkAbs(args[2]), "in", ts.MkAbs(filepath.Join("truths", args[2])), store.Guard{})
	ts.Check(err)
}

// describe FILE prints the shape of an image, and its resolution.
func describe(ts *testscript.TestScript, _ bool, args []string) {
	header, err := imgio.Probe(ts.MkAbs(args[0]), imgio.ReadOptions{})
	ts.Check(err)
	file, err := imgio.Read(ts.MkAbs(args[0]), imgio.ReadOptions{})
	ts.Check(err)
	fmt.Fprintf(ts.Stdout(), "%s %dx%d channels=%d depth=%d pages=%d dpi=%.0f exif=%t\n",
		header.Format, header.Width, header.Height, header.Channels, header.Depth, header.Pages, file.Meta.Resolution.X, len(file.Meta.EXIF) > 0)
}

// stamp FILE DPI gives an image a resolution and EXIF data, with a serial number.
func stamp(ts *testscript.TestScript, _ bool, args []string) {
	path := ts.MkAbs(args[0])
	file, err := imgio.Read(path, imgio.ReadOptions{})
	ts.Check(err)
	dpi, err := strconv.ParseFloat(args[1], 64)
	ts.Check(err)
	file.Meta.Resolution = imgio.Resolution{X: dpi, Y: dpi}
	file.Meta.EXIF = []byte("II*\x00\x08\x00\x00\x00\x02\x00" + "\x0f\x01\x02\x00\x04\x00\x00\x00Cam\x00" + // Make = Cam
		"\x69\x87\x04\x00\x01\x00\x00\x00\x26\x00\x00\x00" + "\x00\x00\x00\x00" + // the Exif directory, at 38
		"\x01\x00" + "\x31\xa4\x02\x00\x07\x00\x00\x00\x38\x00\x00\x00" + "\x00\x00\x00\x00" + "SERIAL\x00") // BodySerialNumber
	ts.Check(store.Put(context.Background(), store.Image(path, file, imgio.WriteOptions{Format: imgio.FormatOf(path), KeepPrivate: true})))
}

// soften FILE puts the right half of an image out of focus, by a radius of 3 pixels.
func soften(ts *testscript.TestScript, _ bool, args []string) {
	path := ts.MkAbs(args[0])
	file, err := imgio.Read(path, imgio.ReadOptions{})
	ts.Check(err)
	disc, err := pipeline.DefocusKernel(3)
	ts.Check(err)
	img, tone := file.Pages[0], raster.SRGB.Tone()
	for c, p := range img.Planes(tone) {
		soft, moved := raster.NewPlane(p.W, p.H), raster.NewPlane(p.W, p.H)
		for i, tap := range disc.Pix {
			p.Read(moved, image.Pt(i%disc.W-disc.W/2, i/disc.W-disc.H/2))
			vec.AddScaled(soft.Pix, tap, moved.Pix)
		}
		img.Write(soft, c, image.Point{}, image.Rect(p.W/2, 0, p.W, p.H), tone)
	}
	ts.Check(store.Put(context.Background(), store.Image(path, file, imgio.WriteOptions{Format: imgio.FormatOf(path)})))
}

// cut FILE removes the second half of a file.
func cut(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))/2)))
}

// await PATTERN waits for a file to appear. With !, none must be there.
func await(ts *testscript.TestScript, none bool, args []string) {
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(time.Millisecond) {
		found, err := filepath.Glob(ts.MkAbs(args[0]))
		ts.Check(err)
		if none == (len(found) == 0) {
			return
		}
		if none || time.Now().After(deadline) {
			ts.Fatalf("%s matches %q", args[0], found)
		}
	}
}
