package raster_test

import (
	"math"
	"slices"
	"testing"

	"imgsep/imgio/raster"
)

func TestNoBlurChangesNothing(t *testing.T) {
	p := raster.Plane{W: 2, H: 2, Pix: []float32{1, 2, 3, 4}}
	if got := p.Blur(0, nil); !slices.Equal(got.Pix, p.Pix) {
		t.Errorf("got %v", got.Pix)
	}
}

func TestSampleTakesAPlaceThatIsNoNumberForTheEdge(t *testing.T) {
	p := raster.Plane{W: 2, H: 2, Pix: []float32{1, 2, 3, 4}}
	if got := p.Sample(math.NaN(), math.Inf(1)); got != 3 {
		t.Errorf("got %v", got)
	}
}
