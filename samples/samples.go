// Package samples holds a small pair of mixtures, and builds a scene for every command and mode.
//
// Each builder takes a size, or the zero size for one that suits a demonstration, and gives the same pixels
// every time. Up to 720 pixels a side a scene shows one photograph. A larger one shows a collage, so that
// it has real detail in every pixel; it needs memory only for a few images of its size and depth.
package samples

import (
	"context"
	"embed"
	"fmt"
	"image"

	"imgsep/imgio/raster"
	"imgsep/internal/optics"
)

//go:generate go run ./generate

// Files holds the inputs and truths of Reflection at its default size: a.png, b.png, truth-1.png and truth-2.png.
//
//go:embed a.png b.png truth-1.png truth-2.png
var Files embed.FS

// Scene is what a camera saw, and what should be recovered from it.
type Scene struct {
	Inputs []*raster.Image
	// Truths are in the order of the layers, each as it appears in the input where it is strongest.
	Truths []*raster.Image
	// Mixing, where one matrix describes the scene, has a row for each input or channel and a column for each truth.
	Mixing [][]float64
	// Scanned says that the input belongs in a file of tiles with a pyramid, as a slide scanner writes it.
	Scanned bool
	// Kernel is the blur of Shaken.
	Kernel raster.Plane
	// Bead holds the slices of the point spread function of Stack, whose Inputs and Truths are slices too.
	Bead []*raster.Image
}

// The limits of a scene's width and height.
const (
	minSide = 64
	maxSide = 20000
)

var photoSize = image.Pt(512, 400)

// studio builds one scene. After its first error it does no more work, so that a builder checks only at the end.
type studio struct {
	ctx   context.Context
	size  image.Point
	shots uint64
	err   error
}

func newStudio(ctx context.Context, size, usual image.Point) *studio {
	if size == (image.Point{}) {
		size = usual
	}
	if min(size.X, size.Y) < minSide || max(size.X, size.Y) > maxSide {
		return &studio{ctx: ctx, size: usual, err: fmt.Errorf("a sample is from %d to %d pixels a side, not %d x %d", minSide, maxSide, size.X, size.Y)}
	}
	return &studio{ctx: ctx, size: size}
}

// render returns an image of source, with noise that no other shot shares.
func (s *studio) render(shape raster.Shape, camera optics.Camera, source optics.Source) *raster.Image {
	s.shots++
	camera.Shot = s.shots
	if s.err == nil {
		var images []*raster.Image
		if images, s.err = camera.Shoot(shape, source).Render(s.ctx); s.err == nil {
			return images[0]
		}
	}
	return shape.New()
}

// shape returns that of an image of the scene.
func (s *studio) shape(channels int, depth raster.Depth) raster.Shape {
	return raster.Shape{Width: s.size.X, Height: s.size.Y, Channels: channels, Depth: depth}
}

// shoot returns an 8-bit colour image of source.
func (s *studio) shoot(camera optics.Camera, source optics.Source) *raster.Image {
	return s.render(s.shape(3, raster.Uint8), camera, source)
}

func (s *studio) finish(scene *Scene) (*Scene, error) {
	if s.err != nil {
		return nil, s.err
	}
	return scene, nil
}

func scaled(weight float64, source optics.Source) optics.Source {
	return optics.Sum([]float64{weight}, source)
}
