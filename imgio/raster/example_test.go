package raster_test

import (
	"fmt"
	"image"

	"imgsep/imgio/raster"
)

// Black and white average to 188 as light, and not to 128.
func Example() {
	checks := raster.New(2, 2, 1, raster.Uint8)
	copy(checks.U8, []uint8{0, 255, 255, 0})
	tone := raster.SRGB.Tone()
	light := checks.Reduce(2, tone)
	fmt.Println(light[0].Pix, raster.FromPlanes(light, raster.Uint8, tone).U8[0])
	// Output: [0.5] 188
}

// A mapping says where each pixel of the result lies in the source.
func ExamplePlane_Warp() {
	p := raster.Plane{W: 4, H: 1, Pix: []float32{10, 20, 30, 40}}
	oneRight := raster.Mapping{H: raster.Translation(1, 0)}
	fmt.Println(p.Warp(oneRight, image.Rect(0, 0, 4, 1), nil).Pix)
	// Output: [20 30 40 40]
}
