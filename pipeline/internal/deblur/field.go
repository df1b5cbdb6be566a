package deblur

import (
	"image"

	"imgsep/imgio/raster"
)

// field is a blur that varies over the frame. It returns the kernel around a pixel of the photo, which is one pixel where the photo is kept.
type field func(p image.Point) raster.Plane
