// Generate writes the pair that package samples embeds into the current folder.
package main

import (
	"bytes"
	"context"
	"image"
	"log"
	"os"
	"slices"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/samples"
)

func main() {
	ctx := context.Background()
	scene, err := samples.Reflection(ctx, image.Point{})
	if err != nil {
		log.Fatal(err)
	}
	images := slices.Concat(scene.Inputs, scene.Truths)
	for i, name := range []string{"a.png", "b.png", "truth-1.png", "truth-2.png"} {
		var encoded bytes.Buffer
		if err := imgio.Encode(ctx, &encoded, &imgio.File{Pages: []*raster.Image{images[i]}}, imgio.WriteOptions{}); err != nil {
			log.Fatal(err)
		}
		if err := os.WriteFile(name, encoded.Bytes(), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
