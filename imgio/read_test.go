package imgio_test

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"imgsep/imgio"
	"imgsep/imgio/raster"
)

// pattern returns the image that testdata/make.py has other programs write.
func pattern(channels int) *raster.Image {
	m := raster.New(41, 27, channels, raster.Uint8)
	for i := range m.U8 {
		x, y := i%m.Width, i/m.Width%m.Height
		m.U8[i] = uint8([]int{20 + 5*x, 10 + 9*y, 240 - 2*x - 3*y}[i/m.Width/m.Height])
	}
	return m
}

func withAlpha(m *raster.Image) *raster.Image {
	m.Alpha = raster.New(m.Width, m.Height, 1, raster.Uint8)
	for i := range m.Alpha.U8 {
		m.Alpha.U8[i] = uint8(255 - 4*(i/m.Width))
	}
	return m
}

// distance returns the largest difference of a and b, in levels of 255.
func distance(t *testing.T, a, b *raster.Image) (largest float64) {
	t.Helper()
	if a.Bounds() != b.Bounds() || a.Channels != b.Channels || (a.Alpha == nil) != (b.Alpha == nil) {
		t.Fatalf("got %v x %d with alpha %t, want %v x %d with alpha %t", a.Bounds(), a.Channels, a.Alpha != nil, b.Bounds(), b.Channels, b.Alpha != nil)
	}
	others := b.Planes(nil)
	for c, plane := range a.Planes(nil) {
		for i, v := range plane.Pix {
			largest = max(largest, 255*math.Abs(float64(v-others[c].Pix[i])))
		}
	}
	if a.Alpha != nil {
		largest = max(largest, distance(t, a.Alpha, b.Alpha))
	}
	return math.Round(largest*100) / 100
}

func load(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func save(tb testing.TB, name string, data []byte) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// read reads a test file under a misleading name, and checks that its header foretells it.
func read(t *testing.T, name string, opts imgio.ReadOptions) *imgio.File {
	t.Helper()
	path := save(t, "photo.gif", load(t, name))
	file, err := imgio.Read(path, opts)
	if err != nil {
		t.Fatal(err)
	}
	m := file.Pages[0]
	want := imgio.Header{Format: imgio.FormatOf(name), Width: m.Width, Height: m.Height, Channels: m.Channels, Bands: m.Bands, Depth: m.Depth, Pages: len(file.Pages)}
	got, err := imgio.Probe(path, opts)
	if want.Lossy, want.Alpha, want.Quality, want.Tile = got.Lossy, got.Alpha, got.Quality, got.Tile; got != want { // the pixels do not tell the coding
		t.Errorf("the header is %+v (%v), want %+v", got, err, want)
	}
	return file
}

func TestFilesOfOtherProgramsShowTheirPattern(t *testing.T) {
	colour, grey, faded := pattern(3), pattern(1), withAlpha(pattern(3))
	for _, group := range []struct {
		names     string
		want      *raster.Image
		depth     raster.Depth
		tolerance float64
	}{
		{"plain.png plain.bmp tiled-planar.tif big-zstd.tif inks.tif", colour, raster.Uint8, 0},
		{"sideways.png sideways.webp sideways.tif sideways.avif mirrored.avif", colour, raster.Uint8, 0},
		{"rgb.jpg inks.jpg jpeg-tables.tif", colour, raster.Uint8, 4},
		{"sideways.jpg progressive.jpg motion.mpo jpeg-tiles.tif lossy.webp 411.jpg restarts.jpg", colour, raster.Uint8, 9},
		{"plain.heic deep.heic lab.tif", colour, raster.Uint8, 14},
		{"deep.png lzw-deep.tif deep.avif", colour, raster.Uint16, 2},
		{"float.tif", colour, raster.Float32, 0},
		{"grey.png grey.bmp grey.gif negative.tif palette-imagej.tif", grey, raster.Uint8, 0},
		{"grey.heic", grey, raster.Uint8, 2},
		{"twelve.tif", grey, raster.Uint16, 0.1},
		{"half.tif", grey, raster.Float32, 0.1},
		{"alpha.png premultiplied.tif alpha.avif", faded, raster.Uint8, 1},
		{"alpha.webp alpha.heic", faded, raster.Uint8, 14},
	} {
		for name := range strings.FieldsSeq(group.names) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				m := read(t, name, imgio.ReadOptions{}).Pages[0]
				if d := distance(t, m, group.want); d > group.tolerance || m.Depth != group.depth {
					t.Errorf("off by %g levels at %d bits, want at most %g at %d", d, m.Depth, group.tolerance, group.depth)
				}
			})
		}
	}
}

func TestMeasurementsKeepTheirValues(t *testing.T) {
	for name, want := range map[string]float32{"deep.png": 25*256 + 7, "lzw-deep.tif": 25*256 + 7, "signed.tif": -75, "wide.tif": 25000, "twelve.tif": 401, "palette.tif": 25} {
		m := read(t, name, imgio.ReadOptions{Indexed: true}).Pages[0]
		if got := m.Planes(nil)[0].Pix[1] * m.White; math.Abs(float64(got-want)) > 0.01 {
			t.Errorf("%s holds %g, want %g", name, got, want)
		}
	}
}

func TestPaletteIsColourInAPhoto(t *testing.T) {
	m := read(t, "palette.tif", imgio.ReadOptions{}).Pages[0]
	if m.Channels != 3 || m.U8[0] != 0 || m.U8[m.Offset(1, 0, 0)] != 235 {
		t.Errorf("got %d channels that start with %d, want the green of the table", m.Channels, m.U8[0])
	}
}

func TestFaxCodingsAreNotInverted(t *testing.T) {
	want := raster.New(3000, 24, 1, raster.Uint8)
	for i := range want.U8 {
		x, y := i%want.Width, i/want.Width
		want.U8[i] = uint8(255 - (x+y*y/3)/(1+y*y*y/4)%2*255)
	}
	for _, name := range []string{"fax-runs.tif", "fax-3.tif", "fax-3-mixed.tif", "fax-4.tif"} {
		if distance(t, read(t, name, imgio.ReadOptions{}).Pages[0], want) != 0 {
			t.Errorf("%s is misread", name)
		}
	}
}

func TestPackedBMPReachesWhite(t *testing.T) {
	for _, name := range []string{"runs.bmp", "565.bmp"} {
		if got := read(t, name, imgio.ReadOptions{}).Pages[0].U8[:8]; !bytes.Equal(got, []byte{255, 255, 255, 255, 0, 255, 0, 255}) {
			t.Errorf("%s holds %v", name, got)
		}
	}
}

func TestEveryPageIsReadButNoThumbnail(t *testing.T) {
	pages := read(t, "pages.tif", imgio.ReadOptions{}).Pages
	if len(pages) != 2 || pages[1].Height != 9 || pages[1].Channels != 3 {
		t.Errorf("got %d pages, want a grey one and a shorter one in colour", len(pages))
	}
}

func TestStacksKeepTheirAxes(t *testing.T) {
	want := &imgio.Stack{
		Slices: 3, Frames: 2, ChannelNames: []string{"DAPI", "Cy5 µ"},
		PixelWidth: 0.25, PixelHeight: 0.5, SliceSpacing: 2, Unit: "µm", FrameInterval: 30,
	}
	for _, name := range []string{"imagej.tif", "imagej-one-directory.tif", "stack.ome.tif"} {
		original := read(t, name, imgio.ReadOptions{})
		for _, file := range []*imgio.File{original, roundTrip(t, original, imgio.WriteOptions{Format: imgio.TIFF})} {
			if !reflect.DeepEqual(file.Meta.Stack, want) {
				t.Errorf("%s: got %+v, want %+v", name, file.Meta.Stack, want)
			}
			var got []uint16
			for _, page := range file.Pages {
				got = append(got, slices.Compact(slices.Clone(page.U16))...)
			}
			if !slices.Equal(got, []uint16{0, 1, 10, 11, 20, 21, 100, 101, 110, 111, 120, 121}) || !file.Pages[0].Bands {
				t.Errorf("%s: the planes are %v", name, got)
			}
		}
	}
}

func TestRefusalsNameTheFileAndTheCause(t *testing.T) {
	for cause, files := range map[string][][]byte{
		"camera RAW":     {load(t, "camera.nef"), []byte("II*\x00\x10\x00\x00\x00CR\x02\x00"), []byte("\x00\x00\x00\x18ftypcrx "), []byte("FUJIFILMCCD-RAW")},
		"animation":      {load(t, "moving.gif"), load(t, "moving.webp"), load(t, "moving.png")},
		"several series": {load(t, "series.ome.tif")},
		"arithmetic":     {bytes.Replace(load(t, "rgb.jpg"), []byte{0xff, 0xc0}, []byte{0xff, 0xc9}, 1)},
		"HDR":            {bytes.Replace(load(t, "deep.avif"), []byte("nclx\x00\x0c\x00\x0d"), []byte("nclx\x00\x09\x00\x10"), 1)},
		"not a PNG":      {[]byte("hello")},
	} {
		for _, data := range files {
			_, err := imgio.Read(save(t, "input", data), imgio.ReadOptions{})
			if !errors.Is(err, imgio.ErrUnsupported) || !strings.Contains(err.Error(), "input: ") || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v, want a refusal that says %q", err, cause)
			}
		}
	}
}

var oneOfEach = strings.Fields("plain.png sideways.jpg progressive.jpg lzw-deep.tif jpeg-tiles.tif lossy.webp plain.bmp grey.gif plain.heic alpha.avif")

func TestSizeIsRefusedByTheHeader(t *testing.T) {
	for _, name := range oneOfEach {
		path := filepath.Join("testdata", name)
		if _, err := imgio.Probe(path, imgio.ReadOptions{MaxPixels: 41*27 - 1}); !errors.Is(err, imgio.ErrTooLarge) {
			t.Errorf("%s over the limit: %v", name, err)
		}
		if _, err := imgio.Probe(path, imgio.ReadOptions{MaxPixels: 41 * 27}); err != nil {
			t.Errorf("%s at the limit: %v", name, err)
		}
	}
	if _, err := imgio.Probe("testdata/imagej.tif", imgio.ReadOptions{MaxPixels: 35}); !errors.Is(err, imgio.ErrTooLarge) {
		t.Errorf("a stack of 144 samples: %v", err)
	}
	endless := bytes.Replace(load(t, "imagej.tif"), []byte("images=12\nchannels=2"), []byte("images=1200000000000"), 1)
	if _, err := imgio.Decode(endless, imgio.ReadOptions{}); !errors.Is(err, imgio.ErrTooLarge) {
		t.Errorf("too many pages: %v", err)
	}
}

func TestCutOffFileIsNeverAnImage(t *testing.T) {
	for _, name := range oneOfEach {
		data := load(t, name)
		for n := 0; n < len(data)-12; n += 7 {
			if _, err := imgio.Decode(data[:n], imgio.ReadOptions{}); err == nil {
				t.Errorf("%s is read from %d of its %d bytes", name, n, len(data))
				break
			}
		}
	}
}

func TestDamagedPixelsAreNoticed(t *testing.T) {
	for _, name := range []string{"plain.png", "deep.avif"} {
		data := load(t, name)
		clear(data[max(bytes.LastIndex(data, []byte("IDAT")), bytes.LastIndex(data, []byte("mdat")))+4:][:30])
		if _, err := imgio.Decode(data, imgio.ReadOptions{}); err == nil {
			t.Errorf("%s is read", name)
		}
	}
}

// FuzzDecode covers every parser of this package and those below it.
func FuzzDecode(f *testing.F) {
	entries, _ := os.ReadDir("testdata")
	for _, entry := range entries {
		if entry.Type().IsRegular() && filepath.Ext(entry.Name()) != ".heic" && filepath.Ext(entry.Name()) != ".avif" {
			f.Add(load(f, entry.Name()), false)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, indexed bool) {
		file, err := imgio.Decode(data, imgio.ReadOptions{MaxPixels: 100_000, Indexed: indexed})
		if err == nil && len(roundTrip(t, file, imgio.WriteOptions{Format: imgio.TIFF}).Pages) != len(file.Pages) {
			t.Error("pages are lost in writing")
		}
	})
}

func TestDamagedMetadataDoesNotSpoilAPNG(t *testing.T) {
	data := bytes.Replace(load(t, "sideways.png"), []byte("Maker"), []byte("Faker"), 1)
	if file := decode(t, data); file.Meta.EXIF != nil || file.Pages[0].Height != 41 {
		t.Error("a chunk with a wrong checksum was used")
	}
}

func TestProgressiveJPEGNeedsAllItsScans(t *testing.T) {
	data := load(t, "progressive.jpg")
	if _, err := imgio.Decode(data[:bytes.LastIndex(data, []byte{0xff, 0xc4})], imgio.ReadOptions{}); err == nil {
		t.Error("it is read without the last")
	}
}
