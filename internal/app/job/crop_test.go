package job

import (
	"fmt"
	"image"
	"path/filepath"
	"slices"
	"testing"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/store"
	"imgsep/internal/testcam"
	"imgsep/pipeline"
	"imgsep/samples"
)

func TestCroppedLayersAreScoredOnTheirOwnArea(t *testing.T) {
	ctx, size := t.Context(), image.Pt(256, 256)
	must := func(s *samples.Scene, err error) *samples.Scene {
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	window, sheet := must(samples.Reflection(ctx, size)), must(samples.Page(ctx, image.Pt(400, 400)))
	window.Inputs[1] = window.Inputs[1].Crop(image.Rect(9, 5, 256, 256))
	slices.Reverse(sheet.Truths)
	for mode, scene := range map[pipeline.Mode]*samples.Scene{pipeline.Photo: window, pipeline.Moving: must(samples.Burst(ctx, size)), pipeline.Page: sheet} {
		t.Run(string(mode), func(t *testing.T) {
			if mode == pipeline.Moving {
				testcam.SkipIfShort(t)
			}
			t.Parallel()
			b := bench{t, scene, t.TempDir()}
			save := func(name string, images []*raster.Image) (paths []string) {
				for i, m := range images {
					paths = append(paths, b.save(fmt.Sprintf("%s-%d.png", name, i), imgio.Metadata{}, m))
				}
				return paths
			}
			opts, inputs := pipeline.Options{Mode: mode, Crop: true}, save("input", scene.Inputs)
			score := func(name string, truths []*raster.Image) *store.Scores {
				record, _, err := Separation{Options: opts}.Run(ctx, Task{Inputs: inputs, Truths: save(name, truths), Output: filepath.Join(b.dir, name), Report: true})
				if err != nil {
					t.Fatal(err)
				}
				return record.Scores
			}
			result, err := pipeline.Separate(ctx, scene.Inputs, opts)
			if err != nil || result.Areas[0] == scene.Inputs[0].Bounds() {
				t.Fatalf("nothing was cropped: %v", err)
			}
			whole, trimmed := score("whole", scene.Truths), slices.Clone(scene.Truths)
			for _, pair := range whole.Layers.Pairs {
				trimmed[pair.Truth] = trimmed[pair.Truth].Crop(result.Areas[pair.Layer])
			}
			again := score("trimmed", trimmed)
			if whole.Layers.PSNR < whole.Inputs.PSNR+3 || again.Layers.PSNR != whole.Layers.PSNR || again.Inputs.PSNR != whole.Inputs.PSNR {
				t.Errorf("layers and inputs score %.1f and %.1f dB, and %.1f and %.1f against cropped truths",
					whole.Layers.PSNR, whole.Inputs.PSNR, again.Layers.PSNR, again.Inputs.PSNR)
			}
		})
	}
}
