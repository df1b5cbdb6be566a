package unmix

import (
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/method"
)

func TestWindowsFindSparseSpots(t *testing.T) {
	s, mixing := newPhantom(50, 512), neighbours(2)
	// They cover too little of any window to pass for tissue.
	dyes := []raster.Plane{s.blobs(1.5, 0.001), s.blobs(1.5, 0.001)}
	for _, dye := range dyes {
		vec.Scale(dye.Pix, dye.Pix, 3000)
	}
	field := raster.Whole(raster.Join(s.shoot(mixing, dyes)))
	field.Tiles = raster.Tiles(field.Bounds(), 256, 256)
	windows, err := SampleWindows(t.Context(), []*raster.Tiled{field}, false)
	if err != nil {
		t.Fatal(err)
	}
	wantMixing(t, separate(t, stackOf(windows...), method.Request{Streamed: []*raster.Tiled{field}}), mixing, 0.04)
}
