package imgio_test

import (
	"bytes"
	"errors"
	"image"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"imgsep/imgio"
	"imgsep/imgio/internal/ifd"
	"imgsep/imgio/raster"
)

// wedge rises evenly to the right and downwards, so a mean of its pixels is its value at their middle.
func wedge(size image.Point, channels int, depth raster.Depth) *raster.Image {
	m := raster.New(size.X, size.Y, channels, depth).Map(channels, 0, func(row []float32, c, y int) {
		for x := range row {
			row[x] = float32(x+3*y+100*c) / 4096
		}
	})
	m.Bands = channels != 3
	return m
}

func writePyramid(t *testing.T, meta imgio.Metadata, opts imgio.PyramidOptions, pages ...*raster.Tiled) (string, error) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "a.ome.tif"))
	if err != nil {
		t.Fatal(err)
	}
	return file.Name(), errors.Join(imgio.WritePyramid(t.Context(), file, pages, meta, opts), file.Close())
}

func TestPyramidReadsBack(t *testing.T) {
	stack := &imgio.Stack{
		Slices: 1, Frames: 2, ChannelNames: []string{`<a & "b">`, "é"}, PixelWidth: 250, PixelHeight: 500, Unit: "nm", FrameInterval: 2,
	}
	for depth, channels := range map[raster.Depth]int{raster.Uint8: 3, raster.Uint16: 2, raster.Float32: 2} {
		m := wedge(image.Pt(531, 70), channels, depth)
		path, err := writePyramid(t, imgio.Metadata{Stack: stack}, imgio.PyramidOptions{Tag: "mine"}, raster.Whole(m), raster.Whole(m))
		if err != nil {
			t.Fatal(err)
		}
		file, err := imgio.Read(path, imgio.ReadOptions{})
		if err != nil || len(file.Pages) != 2 {
			t.Fatalf("%d bits: got %v", depth, err)
		}
		if got := file.Pages[1]; !reflect.DeepEqual([]any{got.U8, got.U16, got.F32}, []any{m.U8, m.U16, m.F32}) {
			t.Errorf("%d bits: the values differ", depth)
		}
		got := file.Meta.Stack
		if got.Frames != 2 || got.PixelWidth != 0.25 || got.PixelHeight != 0.5 || got.FrameInterval != 2 || file.Meta.Tag != "mine" ||
			channels == 2 && !reflect.DeepEqual(got.ChannelNames, stack.ChannelNames) {
			t.Errorf("%d bits: got %+v", depth, got)
		}
	}
}

func TestEachLevelIsHalfOfTheLast(t *testing.T) {
	// It spans several blocks of tiles, and its sides are odd.
	m := wedge(image.Pt(4301, 277), 1, raster.Float32)
	var overview *raster.Image
	done := 0
	path, err := writePyramid(t, imgio.Metadata{}, imgio.PyramidOptions{
		Overview: func(level *raster.Image) { overview = level }, Progress: func(share float64) { done = int(100 * share) },
	}, raster.Whole(m))
	if err != nil || done != 100 || overview.Bounds() != image.Rect(0, 0, 538, 35) {
		t.Fatalf("got %v at %d%%", err, done)
	}
	data, _ := os.ReadFile(path)
	r, _ := ifd.NewReader(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	first, next, _ := r.Dir(r.First)
	if levels := first[ifd.SubIFDs].Len(); levels != 5 || next != 0 {
		t.Fatalf("there are %d smaller levels, and a next directory at %d", levels, next)
	}
	for level := range 5 {
		// A copy of the level's directory becomes the first, and no longer says that it is reduced.
		dir, _, _ := r.Dir(first[ifd.SubIFDs].Int(level))
		reduced := dir.Int(ifd.NewSubfileType, 0)
		delete(dir, ifd.NewSubfileType)
		alone := bytes.Clone(data)
		copy(alone, ifd.Encode([]ifd.Dir{dir}, true))
		file, err := imgio.Decode(alone, imgio.ReadOptions{})
		k := 2 << level
		if err != nil || reduced != 1 || file.Pages[0].Bounds().Max != image.Pt((4301+k-1)/k, (277+k-1)/k) {
			t.Fatalf("level %d: got %v", level+1, err)
		}
		for got, y := file.Pages[0], 0; y < 277/k; y++ {
			for x := range 4301 / k {
				if want := float64(k*x+3*k*y+2*(k-1)) / 4096; math.Abs(float64(got.F32[got.Offset(0, x, y)])-want) > 1e-6 {
					t.Fatalf("level %d differs at %d,%d", level+1, x, y)
				}
			}
		}
	}
}

func TestTilesOfAFileGiveAnyArea(t *testing.T) {
	m := wedge(image.Pt(700, 300), 2, raster.Uint16)
	path, _ := writePyramid(t, imgio.Metadata{}, imgio.PyramidOptions{}, raster.Whole(m))
	r, err := imgio.Open(path, imgio.ReadOptions{MaxPixels: 256 * 256})
	if err != nil || !r.Slide || r.Tile != image.Pt(256, 256) {
		t.Fatalf("got %+v, %v", r, err)
	}
	defer r.Close()
	tiled, err := r.Tiled(0)
	if err != nil {
		t.Fatal(err)
	}
	area := image.Rect(200, 250, 700, 261)
	if got := tiled.NewDrawer()(area, nil)[0]; tiled.Err() != nil || !reflect.DeepEqual(got.U16, m.Crop(area).Clone().U16) {
		t.Errorf("the area differs, or %v", tiled.Err())
	}
	// The last tiles are lost.
	if info, err := os.Stat(path); err != nil || os.Truncate(path, info.Size()/2) != nil {
		t.Fatal(err)
	}
	cut, _ := imgio.Open(path, imgio.ReadOptions{})
	defer cut.Close()
	if tiled, err = cut.Tiled(0); err != nil {
		t.Fatal(err)
	}
	if _, err := writePyramid(t, imgio.Metadata{}, imgio.PyramidOptions{}, tiled); err == nil || !strings.Contains(err.Error(), path+": the file is cut off") {
		t.Errorf("got %v", err)
	}
}

func TestAFileBeyondTheLimitForStreamingIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "slide.tif")
	if err := os.WriteFile(path, tiffOf(stored{60_000, 60_000, []byte{0}, ifd.Dir{ifd.SamplesPerPixel: ifd.Ints(ifd.Short, 100)}}), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := imgio.Open(path, imgio.ReadOptions{}); !errors.Is(err, imgio.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
