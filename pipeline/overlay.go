package pipeline

import (
	"context"
	"errors"

	"imgsep/imgio/raster"
	"imgsep/pipeline/overlay"
	"imgsep/pipeline/verdict"
)

// Overlay is a translucent logo or caption and its place in the frame.
// Its Image method gives the RGBA picture to store, and OverlayFromImage reads that back.
type Overlay = overlay.Overlay

// OverlayFromImage returns the overlay that a picture with transparency shows.
func OverlayFromImage(m *raster.Image) (*Overlay, error) { return overlay.FromImage(m) }

// OverlaySearch is what FindOverlay found. An inseparable one has no Overlay.
type OverlaySearch struct {
	verdict.Finding
	Overlay *Overlay
	// Photos is how many photos the search drew on.
	Photos int
}

// FindOverlay finds the overlay that count photos share. It calls load, from
// several goroutines at once, for a bounded sample of 0..count-1, and passes
// over the photos for which load fails. Too few photos, or no common overlay,
// is no error: the verdict says so.
func FindOverlay(ctx context.Context, count int, load func(i int) (*raster.Image, error)) (*OverlaySearch, error) {
	return nil, errors.New("the overlay search is not built yet")
}

// OverlayRemoval is a photo after RemoveOverlay.
type OverlayRemoval struct {
	// Finding is doubtful if the photo does not carry the overlay; Image is then the photo itself.
	verdict.Finding
	Image *raster.Image
	// Filled counts the pixels that the overlay hid wholly, which are filled in from their surroundings.
	Filled int
}

// RemoveOverlay returns a copy of photo without the overlay. Pixels that the overlay does not reach keep their values.
func RemoveOverlay(ctx context.Context, photo *raster.Image, o *Overlay) (*OverlayRemoval, error) {
	return nil, errors.New("overlay removal is not built yet")
}
