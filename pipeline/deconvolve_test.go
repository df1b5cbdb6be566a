package pipeline_test

import (
	"image"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/internal/vec"
	"imgsep/pipeline"
	"imgsep/samples"
)

func TestAStackIsUnmixedAndThenDeconvolved(t *testing.T) {
	if testing.Short() {
		t.Skip("three stacks")
	}
	scene, err := samples.Stack(t.Context(), image.Pt(96, 96))
	if err != nil {
		t.Fatal(err)
	}
	psfs, err := pipeline.PSFsFromPages("the bead", scene.Bead, pipeline.Voxel{})
	if err != nil {
		t.Fatal(err)
	}
	opts := pipeline.DeconvolveOptions{PSFs: psfs}
	sharp, _, err := pipeline.Deconvolve(t.Context(), scene.Inputs, opts)
	if err != nil {
		t.Fatal(err)
	}
	const z = 6
	before := testcam.PSNR(scene.Inputs[z], scene.Truths[z])
	after := testcam.PSNR(sharp[z], scene.Truths[z])
	if after < before+3 {
		t.Errorf("a slice went from %.1f to %.1f dB", before, after)
	}

	// The second dye is the same stack upside down, and leaks into the first channel.
	var fields [][]*raster.Image
	for i, slice := range scene.Inputs {
		own, other := slice.Planes(nil)[0], scene.Inputs[len(scene.Inputs)-1-i].Planes(nil)[0]
		vec.AddScaled(own.Pix, 0.5, other.Pix)
		fields = append(fields, []*raster.Image{own.Image(), other.Image()})
	}
	result, err := pipeline.SeparateStack(t.Context(), fields, pipeline.Options{Matrix: [][]float64{{1, 0.5}, {0, 1}}, Deconvolve: &opts})
	if err != nil {
		t.Fatal(err)
	}
	if unmixed := testcam.PSNR(result.Fields[z].Channel(0), scene.Truths[z]); unmixed < after-1 || len(result.Deconvolution) != 2 {
		t.Errorf("an unmixed slice has %.1f dB against %.1f, and there are %d functions", unmixed, after, len(result.Deconvolution))
	}
}
