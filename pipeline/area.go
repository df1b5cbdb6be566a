package pipeline

import (
	"image"

	"imgsep/imgio/raster"
)

// Area is a rectangle of pixels.
type Area struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

func areaOf(r image.Rectangle) Area { return Area{r.Min.X, r.Min.Y, r.Dx(), r.Dy()} }

// crop trims the layers to covered, unless that is empty.
func crop(layers []*raster.Image, covered image.Rectangle) {
	for j, layer := range layers {
		if !covered.Empty() && covered != layer.Bounds() {
			layers[j] = layer.Crop(covered)
		}
	}
}
