package imgio_test

import (
	"image"
	"image/color"
	"reflect"
	"testing"

	"imgsep/imgio"
	"imgsep/imgio/raster"
)

func TestImagesPassThroughPackageImage(t *testing.T) {
	for _, m := range []*raster.Image{pattern(1), pattern(3), withAlpha(pattern(3)), noise(5, 4, 1, raster.Uint16), noise(5, 4, 3, raster.Uint16)} {
		if img := imgio.ToImage(m); !reflect.DeepEqual(imgio.FromImage(img), m) {
			t.Errorf("a %T changed the image", img)
		}
	}
}

func TestFromImageTakesAnyKindAndCorner(t *testing.T) {
	img := image.NewPaletted(image.Rect(-3, 5, -1, 6), color.Palette{color.Black, color.RGBA{10, 20, 30, 255}})
	img.SetColorIndex(-2, 5, 1)
	if got := imgio.FromImage(img).U8; !reflect.DeepEqual(got, []uint8{0, 10, 0, 20, 0, 30}) {
		t.Errorf("got %v", got)
	}
	if got := imgio.FromImage(struct{ image.Image }{img}).U16; got[1] != 10*257 {
		t.Errorf("got %v", got)
	}
}
