package job

import (
	"path/filepath"
	"testing"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/pipeline"
	"imgsep/pipeline/store"
)

func TestStackIsPlannedAlikeWithoutItsMode(t *testing.T) {
	stack, paths := raster.New(64, 64, 4, raster.Uint16), []string{filepath.Join(t.TempDir(), "stack.tif")}
	stack.Bands = true
	if err := store.Put(t.Context(), store.Image(paths[0], single(stack, imgio.Metadata{}), imgio.WriteOptions{Format: imgio.TIFF})); err != nil {
		t.Fatal(err)
	}
	named, _ := Separation{Options: pipeline.Options{Mode: pipeline.Channels}}.Plan(paths)
	if found, err := (Separation{}).Plan(paths); err != nil || found != named {
		t.Errorf("got %+v, %v; want %+v", found, err, named)
	}
}
