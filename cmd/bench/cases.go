package main

import (
	"context"
	"errors"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/pipeline"
	"imgsep/samples"
)

// call does a case's work through the library, and returns the results of its first job.
// A scene's kernel is the last of images.
type call func(ctx context.Context, images []*raster.Image) ([]*raster.Image, error)

// benchCase is one command or mode.
type benchCase struct {
	name  string
	scene scene
	// jobs is the size of its folder, if it takes one.
	jobs int
	// slow cases run only up to largestLean by default.
	slow bool

	args          func(inputs) []string
	writesNothing bool
	call          call
	// results matches the outputs to score, and is empty where there is nothing to score.
	results string
	scoring pipeline.CompareOptions
	// peer is the recipe of peers.py that does the same work, if any does.
	peer string
}

var (
	asWritten = pipeline.CompareOptions{Fit: pipeline.FitNone}
	shifted   = pipeline.CompareOptions{Fit: pipeline.FitNone, Shift: true}
)

const layers, stack = "layer-*.png", "layers.tif"

var cases = []benchCase{
	{name: "photo", scene: reflection, args: onFiles("run"), call: separate(pipeline.Options{}), results: layers, peer: "fastica"},
	{name: "handheld", scene: handheld, args: onFiles("run"), call: separate(pipeline.Options{}), results: layers},
	{name: "photo-deblur", scene: reflection, slow: true, args: onFiles("run", "--deblur"), call: separate(pipeline.Options{Deblur: true}), results: layers},
	{name: "moving", scene: burst, slow: true, args: inMode(pipeline.Moving), call: separateIn(pipeline.Moving), results: layers},
	{name: "page", scene: sheet, args: inMode(pipeline.Page), call: separateIn(pipeline.Page), results: layers, scoring: asWritten},
	{name: "channels", scene: dyes, slow: true, args: inMode(pipeline.Channels), call: separateIn(pipeline.Channels), results: stack, peer: "fastica-stack"},
	{name: "stain", scene: slide, args: inMode(pipeline.Stain), call: separateIn(pipeline.Stain), results: layers, peer: "rgb2hed"},
	{name: "deblur", scene: shaken, args: onFiles("deblur"), call: deblurBlind, results: "*.png", scoring: shifted},
	{
		name: "deblur-kernel", scene: shaken, slow: true, call: deblurKnown, results: "*.png", scoring: shifted, peer: "richardson-lucy",
		args: func(in inputs) []string { return onFiles("deblur", "--kernel", in.Kernel)(in) },
	},
	{name: "overlay", scene: stamped, jobs: samples.StampedCount, slow: true, args: onFolder("overlay"), call: removeOverlay, results: "0/*.png", scoring: asWritten},
	{name: "batch", scene: reflection, jobs: 4, slow: true, args: onFolder("batch"), call: separatePairs, results: "0/" + layers},
	{name: "mix", scene: reflection, args: onFiles("mix", "--matrix", "0.7,0.3;0.4,0.6"), call: mixPair},
	{name: "compare", scene: reflection, args: onFiles("compare", "--truth"), writesNothing: true, call: comparePair},
}

// eightChannels is a case that only a goal uses.
var eightChannels = benchCase{name: "8-channels", scene: spectrum, args: inMode(pipeline.Channels), results: stack, peer: "fastica-stack"}

func caseNames() (names []string) {
	for _, c := range cases {
		names = append(names, c.name)
	}
	return names
}

func caseNamed(name string) benchCase {
	if i := slices.Index(caseNames(), name); i >= 0 {
		return cases[i]
	}
	return eightChannels
}

// trial is a case at one size.
type trial struct {
	Case string
	Size image.Point
	Jobs int
}

func (t trial) kind() benchCase { return caseNamed(t.Case) }

// at returns the trial whose images have the shape 4:3.
func (c benchCase) at(megapixels float64) trial {
	unit := math.Sqrt(megapixels * 1e6 / 12)
	return trial{Case: c.name, Size: image.Pt(int(4*unit), int(3*unit)), Jobs: max(c.jobs, 1)}
}

func onFiles(words ...string) func(inputs) []string {
	return func(in inputs) []string { return slices.Concat(words, in.Files) }
}

func onFolder(command string) func(inputs) []string {
	return func(in inputs) []string { return []string{command, in.Folder} }
}

func inMode(mode pipeline.Mode) func(inputs) []string { return onFiles("run", "--mode", string(mode)) }

func separateIn(mode pipeline.Mode) call { return separate(pipeline.Options{Mode: mode}) }

func separate(opts pipeline.Options) call {
	return func(ctx context.Context, images []*raster.Image) ([]*raster.Image, error) {
		result, err := pipeline.Separate(ctx, images, opts)
		if err != nil {
			return nil, err
		}
		return result.Layers, nil
	}
}

// eachJob does so many jobs side by side, and keeps the results of the first.
func eachJob(jobs int, do func(i int) ([]*raster.Image, error)) (first []*raster.Image, err error) {
	faults := make([]error, jobs)
	par.For(jobs, func(i int) {
		results, err := do(i)
		if faults[i] = err; i == 0 {
			first = results
		}
	})
	return first, errors.Join(faults...)
}

func separatePairs(ctx context.Context, images []*raster.Image) ([]*raster.Image, error) {
	return eachJob(len(images)/2, func(i int) ([]*raster.Image, error) { return separate(pipeline.Options{})(ctx, images[2*i:2*i+2]) })
}

func removeOverlay(ctx context.Context, photos []*raster.Image) ([]*raster.Image, error) {
	found, err := pipeline.FindOverlay(ctx, len(photos), func(i int) (*raster.Image, error) { return photos[i], nil })
	if err != nil {
		return nil, err
	}
	if found.Overlay == nil {
		return nil, errors.New(found.Reason)
	}
	return eachJob(len(photos), func(i int) ([]*raster.Image, error) {
		removal, err := pipeline.RemoveOverlay(ctx, photos[i], found.Overlay)
		if err != nil {
			return nil, err
		}
		return []*raster.Image{removal.Image}, nil
	})
}

func deblurBlind(ctx context.Context, images []*raster.Image) ([]*raster.Image, error) {
	return deblurWith(ctx, images[0], raster.Plane{})
}

func deblurKnown(ctx context.Context, images []*raster.Image) ([]*raster.Image, error) {
	kernel, err := pipeline.KernelFromImage(images[1])
	if err != nil {
		return nil, err
	}
	return deblurWith(ctx, images[0], kernel)
}

func deblurWith(ctx context.Context, photo *raster.Image, kernel raster.Plane) ([]*raster.Image, error) {
	result, err := pipeline.Deblur(ctx, photo, pipeline.DeblurOptions{Kernel: kernel})
	if err != nil {
		return nil, err
	}
	return []*raster.Image{result.Image}, nil
}

func mixPair(ctx context.Context, images []*raster.Image) ([]*raster.Image, error) {
	return pipeline.Mix(ctx, images, pipeline.MixOptions{Matrix: [][]float64{{0.7, 0.3}, {0.4, 0.6}}})
}

func comparePair(ctx context.Context, images []*raster.Image) ([]*raster.Image, error) {
	_, err := pipeline.Compare(ctx, images[1:], images[:1], pipeline.CompareOptions{})
	return nil, err
}
