package imgio_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"imgsep/imgio"
	"imgsep/imgio/raster"
)

// A TIFF file keeps the depth of an image and its metadata. [imgio.Read] does for a path what Decode does for bytes.
func Example() {
	scan := &imgio.File{Pages: []*raster.Image{raster.New(40, 30, 3, raster.Uint16)}}
	scan.Meta.Resolution = imgio.Resolution{X: 600, Y: 600}
	var data bytes.Buffer
	if err := imgio.Encode(context.Background(), &data, scan, imgio.WriteOptions{Format: imgio.TIFF}); err != nil {
		log.Fatal(err)
	}
	file, err := imgio.Decode(data.Bytes(), imgio.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	page := file.Pages[0]
	fmt.Println(page.Bounds().Size(), page.Depth, "bits at", file.Meta.Resolution.X, "dpi")
	// Output: (40,30) 16 bits at 600 dpi
}
