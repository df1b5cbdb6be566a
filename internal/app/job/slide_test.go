package job

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zlib"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/store"
	"imgsep/internal/par"
	"imgsep/internal/testcam"
	"imgsep/internal/vec"
	"imgsep/pipeline"
	"imgsep/samples"
)

const scannerTile, patient = 240, "Jane Roe"

// writeSVS writes a slide of so many tiles as Aperio does: in JPEG, followed by a label that is not marked as one.
// The tiles inside tissue repeat those of the sample. The others are bare glass, but for the last, which is left out.
func writeSVS(tb testing.TB, tiles image.Point, tissue image.Rectangle) string {
	tb.Helper()
	scene, err := samples.Slide(tb.Context(), image.Point{})
	if err != nil {
		tb.Fatal(err)
	}
	order, file := binary.LittleEndian, []byte("II*\x00\x00\x00\x00\x00")
	add := func(data []byte) []uint32 {
		file = append(file, data...)
		return []uint32{uint32(len(file) - len(data)), uint32(len(data))}
	}
	encode := func(m *raster.Image) []uint32 {
		var coded bytes.Buffer
		if err := jpeg.Encode(&coded, imgio.ToImage(m), &jpeg.Options{Quality: 80}); err != nil {
			tb.Fatal(err)
		}
		return add(coded.Bytes())
	}
	bare := raster.New(scannerTile, scannerTile, 3, raster.Uint8)
	for i := range bare.U8 {
		bare.U8[i] = uint8(243 + i%scannerTile/100)
	}
	glass, stained := encode(bare), [4][]uint32{}
	for i := range stained {
		stained[i] = encode(scene.Inputs[0].Crop(bare.Bounds().Add(image.Pt(i%2, i/2).Mul(scannerTile))).Clone())
	}
	offsets, counts := make([]uint32, tiles.X*tiles.Y), make([]uint32, tiles.X*tiles.Y)
	for i := range len(offsets) - 1 {
		tile := glass
		if at := image.Pt(i%tiles.X, i/tiles.X); at.In(tissue) {
			tile = stained[at.Y%2*2+at.X%2]
		}
		offsets[i], counts[i] = tile[0], tile[1]
	}
	link := 4
	directory := func(fields map[uint16][]uint32) {
		const description, ascii, long = 270, 2, 4
		text := add([]byte("Aperio Image Library|Patient = " + patient + "|MPP = 0.499\x00"))
		var entries []byte
		for tag := range uint16(400) {
			values, kind := fields[tag], uint16(long)
			if tag == description {
				values, kind = text, ascii
			} else if len(values) > 1 {
				data, _ := binary.Append(nil, order, values)
				values = []uint32{add(data)[0], uint32(len(values))}
			}
			if values != nil {
				entries, _ = binary.Append(order.AppendUint16(order.AppendUint16(entries, tag), kind), order, []uint32{append(values, 1)[1], values[0]})
			}
		}
		order.PutUint32(file[link:], uint32(len(file)))
		file = slices.Concat(order.AppendUint16(file, uint16(len(entries)/12)), entries, make([]byte, 4))
		link = len(file) - 4
	}
	size := tiles.Mul(scannerTile)
	directory(map[uint16][]uint32{
		256: {uint32(size.X)}, 257: {uint32(size.Y)}, 258: {8}, 259: {7}, 262: {6}, 277: {3}, 322: {scannerTile}, 323: {scannerTile}, 324: offsets, 325: counts,
	})
	label := add([]byte(patient))
	directory(map[uint16][]uint32{256: {label[1]}, 257: {1}, 258: {8}, 273: label[:1], 279: label[1:]})
	path := filepath.Join(tb.TempDir(), "slide.svs")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func TestASlideIsStreamedIntoAPyramid(t *testing.T) {
	testcam.SkipIfShort(t)
	// The tissue is a tenth of it, far from the first tile.
	path, out := writeSVS(t, image.Pt(10, 4), image.Rect(6, 2, 8, 4)), t.TempDir()
	record, outcome, err := Separation{}.Run(t.Context(), Task{Inputs: []string{path}, Output: out, Report: true})
	if err != nil || record.Verdict != pipeline.Separated || !slices.Equal(record.Names, []string{"haematoxylin", "DAB"}) {
		t.Fatalf("got %+v, %v", record, err)
	}
	for _, file := range outcome.Files {
		if content, err := os.ReadFile(file); err != nil || bytes.Contains(content, []byte(patient)) {
			t.Errorf("%s names the patient, or %v", file, err)
		}
	}
	if h, err := imgio.Probe(filepath.Join(out, record.Layers[1]), imgio.ReadOptions{}); err != nil || h.Width != 600 || h.Channels != 3 {
		t.Errorf("the preview is %+v, %v", h, err)
	}
	streamed, err := imgio.Read(filepath.Join(out, store.PyramidName), imgio.ReadOptions{})
	if err != nil || len(streamed.Pages) != 1 {
		t.Fatal(err)
	}
	if stack := streamed.Meta.Stack; stack.PixelWidth != 0.499 || !slices.Equal(stack.ChannelNames, record.Names) {
		t.Errorf("got %+v", stack)
	}
	amounts := streamed.Pages[0]
	if unscanned := amounts.F32[len(amounts.F32)-1]; math.Abs(float64(unscanned)) > 0.05 {
		t.Errorf("the tile that was left out has %g of a stain", unscanned)
	}
	whole, err := imgio.Read(path, imgio.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	scanned := image.Rect(0, 0, 9*scannerTile, 4*scannerTile)
	want, err := pipeline.SeparateStack(t.Context(), [][]*raster.Image{{whole.Pages[0].Crop(scanned)}}, pipeline.Options{From: &record.Record, Depth: raster.Float32})
	if err != nil {
		t.Fatal(err)
	}
	if off := largestDifference(amounts.Crop(scanned), want.Fields[0]); off > 0.01 {
		t.Errorf("it differs by %g from the slide unmixed in memory", off)
	}
}

func largestDifference(a, b *raster.Image) float32 {
	difference := a.Clone().F32
	vec.Sub(difference, difference, b.Dense().F32)
	return max(vec.Max(difference), -vec.Min(difference))
}

func TestASlideOfGlassHasNoTissue(t *testing.T) {
	record, _, err := Separation{}.Run(t.Context(), Task{Inputs: []string{writeSVS(t, image.Pt(3, 2), image.Rectangle{})}, Output: t.TempDir(), Report: true})
	if err != nil || record.Verdict != pipeline.Inseparable || !strings.Contains(record.Reason, "no tissue") {
		t.Errorf("got %+v, %v", record, err)
	}
}

func TestChannelsOverTheLimitAreStreamed(t *testing.T) {
	scene, err := samples.Dyes(t.Context(), image.Pt(300, 270))
	if err != nil {
		t.Fatal(err)
	}
	b, stack := bench{t, scene, t.TempDir()}, &imgio.Stack{Slices: 2, Frames: 1, ChannelNames: []string{"a", "b", "c", "d"}}
	path, page := filepath.Join(b.dir, "cells.ome.tif"), raster.Whole(scene.Inputs[0])
	if err := store.Put(t.Context(), store.Pyramid(path, []*raster.Tiled{page, page}, imgio.Metadata{Stack: stack}, imgio.PyramidOptions{})); err != nil {
		t.Fatal(err)
	}
	// Denoising reads across the tiles.
	s := Separation{Options: pipeline.Options{Matrix: scene.Mixing, Denoise: new(1.0)}}
	s.Read.MaxPixels = 256 * 256
	record, err := b.try(s, path)
	if err != nil || !slices.Equal(record.Names, stack.ChannelNames) {
		t.Fatalf("got %+v, %v", record, err)
	}
	got, err := imgio.Read(filepath.Join(b.dir, "out", store.PyramidName), imgio.ReadOptions{})
	if err != nil || got.Meta.Stack.Slices != 2 {
		t.Fatal(err)
	}
	for j, truth := range scene.Truths {
		off := truth.AtDepth(raster.Float32).F32
		vec.AddScaled(off, -1.0/65535, got.Pages[1].Channel(j).F32)
		if rms := math.Sqrt(vec.Dot(off, off) / float64(len(off))); rms > 0.01 {
			t.Errorf("layer %d is off by %.4f", j+1, rms)
		}
	}
	s.Options.Stretch = true
	if _, err := b.try(s, path); err == nil || !strings.Contains(err.Error(), "--stretch does not allow") {
		t.Errorf("got %v", err)
	}
}

func TestASlideIsPlannedByItsTiles(t *testing.T) {
	// It has 5.8 gigapixels.
	plan, err := Separation{}.Plan(Task{Inputs: []string{writeSVS(t, image.Pt(400, 250), image.Rectangle{})}})
	if err != nil || plan.Memory < 50e6 || plan.Memory > 300e6+10e6*int64(runtime.GOMAXPROCS(0)) {
		t.Errorf("got %+v, %v", plan, err)
	}
}

// BenchmarkWholeSlide unmixes a slide that is tissue throughout, and one ten times as wide. It gives the peak of
// the memory, and the time as a multiple of the floor: only decoding its tiles, and deflating as many as the result has.
func BenchmarkWholeSlide(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(25)) // as the command does
	for _, c := range []struct {
		name  string
		tiles image.Point
	}{{"33MP", image.Pt(24, 24)}, {"330MP", image.Pt(240, 24)}} {
		b.Run(c.name, func(b *testing.B) {
			task := Task{Inputs: []string{writeSVS(b, c.tiles, image.Rectangle{Max: c.tiles})}, Output: b.TempDir()}
			peak := watchMemory()
			for b.Loop() {
				if _, _, err := (Separation{}).Run(b.Context(), task); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(peak()/1e6, "peak-MB")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/timeFloor(b, task, c.tiles).Seconds(), "floors")
		})
	}
}

// watchMemory returns a function that ends the watch, and gives the most bytes that the process held.
func watchMemory() (peak func() float64) {
	debug.FreeOSMemory()
	var most uint64
	var watching sync.WaitGroup
	done := make(chan struct{})
	watching.Go(func() {
		for held := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}; ; {
			metrics.Read(held)
			most = max(most, held[0].Value.Uint64()-held[1].Value.Uint64())
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	return func() float64 {
		close(done)
		watching.Wait()
		return float64(most)
	}
}

// timeFloor decodes each tile of a finished task's input, and deflates those of its result, which repeat, without writing them.
func timeFloor(b *testing.B, task Task, tiles image.Point) time.Duration {
	b.Helper()
	read := func(r *imgio.Reader, x, y int) *raster.Image {
		m, err := r.Region(0, image.Rect(x*scannerTile, y*scannerTile, (x+1)*scannerTile, (y+1)*scannerTile))
		if err != nil {
			b.Error(err)
		}
		return m
	}
	var files [2]*imgio.Reader
	for i, path := range []string{task.Inputs[0], filepath.Join(task.Output, store.PyramidName)} {
		var err error
		if files[i], err = imgio.Open(path, imgio.ReadOptions{}); err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { files[i].Close() })
	}
	var stored [4][][]byte
	for i := range stored {
		for _, layer := range read(files[1], i%2, i/2).Split() {
			data, _ := binary.Append(nil, binary.BigEndian, layer.F32)
			stored[i] = append(stored[i], data)
		}
	}
	start, count := time.Now(), tiles.X*tiles.Y
	// The smaller levels have a third as many tiles.
	if err := par.With(b.Context(), count*4/3, func(deflater **zlib.Writer, i int) {
		if *deflater == nil {
			*deflater, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed)
		}
		if i < count {
			read(files[0], i%tiles.X, i/tiles.X)
		}
		for _, data := range stored[i%len(stored)] {
			(*deflater).Reset(io.Discard)
			_, _ = (*deflater).Write(data) // nothing fails on the way to Discard
			_ = (*deflater).Close()
		}
	}); err != nil {
		b.Fatal(err)
	}
	return time.Since(start)
}
