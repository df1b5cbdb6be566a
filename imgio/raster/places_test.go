package raster_test

import (
	"math"
	"testing"

	"imgsep/imgio/raster"
)

func TestPlacesReadARampExactlyAndRepeatItsEdge(t *testing.T) {
	ramp := raster.NewPlane(9, 7)
	for i := range ramp.Pix {
		ramp.Pix[i] = float32(i%9 + 10*(i/9))
	}
	row := func(values ...float32) raster.Plane { return raster.Plane{W: len(values), H: 1, Pix: values} }
	places, want := raster.Places{U: row(2.25, 6.5, -30, 8, 1e9), V: row(4.5, 1, 3, 6, -1e9)}, row(47.25, 16.5, 30, 68, 8)
	got := raster.NewPlanes(3, want.W, 1)
	places.Linear(got[:1], []raster.Plane{ramp})
	places.Cubic(got[1:2], []raster.Plane{ramp})
	places.Read(got[2:], ramp.Image(), nil, nil)
	for kind, p := range got {
		for i, v := range p.Pix {
			if !(math.Abs(float64(v-want.Pix[i])) < 1e-4) {
				t.Errorf("reading %d gives %v, want %v", kind, p.Pix, want.Pix)
			}
		}
	}
}
