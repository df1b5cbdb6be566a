package heif

import (
	"bytes"
	"image"
	"io"
	"os"
	"testing"

	"imgsep/imgio/internal/pixel"
)

func TestFrameFollowsThePropertiesInOrder(t *testing.T) {
	turn := func(n byte) property { return property{"irot", fields{n}} }
	mirror := func(axis byte) property { return property{"imir", fields{axis}} }
	for want, properties := range map[pixel.Orientation][]property{
		1: nil, 2: {mirror(1)}, 3: {turn(2)}, 4: {mirror(0)}, 5: {turn(1), mirror(0)}, 6: {turn(3)}, 7: {mirror(0), turn(1)}, 8: {turn(1)},
	} {
		item := Item{properties: append(properties, property{"ispe", longs(0, 64, 64)}, property{"clap", longs(41, 1, 27, 1, -23, 2, -37, 2)})}
		if area, got := item.Frame(); got != want || area != image.Rect(0, 0, 41, 27) {
			t.Errorf("got %v with orientation %d, want %d", area, got, want)
		}
	}
}

// FuzzPrimary leaves out the decoders, which are slow and run in a sandbox.
func FuzzPrimary(f *testing.F) {
	for _, name := range []string{"alpha.heic", "deep.heic", "sideways.avif"} {
		data, err := os.ReadFile("../../testdata/" + name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		item, err := Primary(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
		if err != nil {
			return
		}
		_, _, _, _ = item.Coding(), item.Deep(), item.Grey(), item.Profile()
		item.Colours()
		content, _ := item.Data(100)
		if area, _ := item.Frame(); !area.In(image.Rectangle{Max: item.Size()}) || len(content) > 100 {
			t.Errorf("%v of %v is shown, from %d bytes", area, item.Size(), len(content))
		}
	})
}
