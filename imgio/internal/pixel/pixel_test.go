package pixel_test

import (
	"image"
	"slices"
	"testing"

	"imgsep/imgio/internal/pixel"
	"imgsep/imgio/raster"
)

func TestEveryOrientation(t *testing.T) {
	// Each is stored as 123 above 456.
	for i, want := range []string{"123456", "321654", "654321", "456123", "142536", "415263", "635241", "362514"} {
		m := raster.New(3, 2, 1, raster.Uint8)
		copy(m.U8, "123456")
		if pixel.Orientation(i + 1).Upright(m); string(m.U8) != want || m.Width != 3-i/4 {
			t.Errorf("orientation %d gives %s, %d wide", i+1, m.U8, m.Width)
		}
	}
}

func TestChromaIsInterpolatedBetweenCentres(t *testing.T) {
	src := image.NewYCbCr(image.Rect(0, 0, 4, 4), image.YCbCrSubsampleRatio420)
	src.Cb = []uint8{0, 64, 128, 192}
	got := pixel.Channel(pixel.Matrix{}.RGB(src), 1).U8
	if want := []uint8{0, 16, 48, 64, 32, 48, 80, 96, 96, 112, 144, 160, 128, 144, 176, 192}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
