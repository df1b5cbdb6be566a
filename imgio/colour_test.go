package imgio_test

import (
	"bytes"
	"testing"

	"imgsep/imgio"
	"imgsep/imgio/internal/colour"
	"imgsep/imgio/raster"
)

func readAll(t *testing.T, format imgio.Format, files ...*imgio.File) []*imgio.File {
	t.Helper()
	var paths []string
	for _, file := range files {
		paths = append(paths, save(t, "input", encode(t, file, imgio.WriteOptions{Format: format})))
	}
	files, err := imgio.ReadAll(t.Context(), paths, imgio.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func dot(meta imgio.Metadata, values ...uint8) *imgio.File {
	file := single(raster.New(1, 1, len(values), raster.Uint8))
	file.Pages[0].U8, file.Meta = values, meta
	return file
}

func TestInputsTakeTheColoursOfTheFirst(t *testing.T) {
	srgb, p3, linear := imgio.Metadata{}, imgio.Metadata{ICC: colour.ProfileOf(12)}, imgio.Metadata{Gamma: 1}
	for name, c := range map[string]struct{ first, second *imgio.File }{
		"red in Display P3":     {dot(p3, 234, 51, 35), dot(srgb, 255, 0, 0)},
		"back to sRGB":          {dot(srgb, 215, 93, 31), dot(p3, 200, 100, 50)},
		"linear light":          {dot(srgb, 188), dot(linear, 128)},
		"a gamma of 2.2":        {dot(srgb, 9, 100, 200), dot(imgio.Metadata{Gamma: 2.2}, 9, 100, 200)},
		"a profile cut in half": {dot(srgb, 9, 100, 200), dot(imgio.Metadata{ICC: p3.ICC[:200]}, 9, 100, 200)},
	} {
		files := readAll(t, imgio.PNG, c.first, c.second)
		if got := files[1].Pages[0].U8; !bytes.Equal(got, c.first.Pages[0].U8) || !bytes.Equal(files[1].Meta.ICC, c.first.Meta.ICC) {
			t.Errorf("%s: got %v, want %v", name, got, c.first.Pages[0].U8)
		}
	}
}

func TestCodedPrimariesBecomeAProfile(t *testing.T) {
	if !bytes.Equal(read(t, "deep.avif", imgio.ReadOptions{}).Meta.ICC, colour.ProfileOf(12)) {
		t.Error("Display P3 is lost")
	}
}

func TestFloatInputsShareTheirUnits(t *testing.T) {
	dim, bright := raster.New(1, 1, 1, raster.Float32), raster.New(1, 1, 1, raster.Float32)
	dim.White, bright.White = 64, 4096
	if files := readAll(t, imgio.TIFF, single(dim), single(bright)); files[0].Pages[0].White != 4096 {
		t.Errorf("beside floats, white is %g", files[0].Pages[0].White)
	}
	if files := readAll(t, imgio.TIFF, single(dim), single(raster.New(1, 1, 1, raster.Uint16))); files[0].Pages[0].White != 65535 {
		t.Errorf("beside counts, white is %g", files[0].Pages[0].White)
	}
}

func FuzzMatchColour(f *testing.F) {
	f.Add(colour.ProfileOf(12))
	f.Add(colour.ProfileOf(9))
	f.Fuzz(func(t *testing.T, profile []byte) {
		if err := dot(imgio.Metadata{ICC: profile}, 9, 100, 255).MatchColour(imgio.Metadata{}); err != nil {
			t.Errorf("every colour has a nearest in sRGB: %v", err)
		}
		_ = dot(imgio.Metadata{}, 9, 100, 255).MatchColour(imgio.Metadata{ICC: profile}) // may be refused, but must not panic
	})
}
