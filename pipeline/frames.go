package pipeline

import (
	"context"

	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/burst"
)

// PickFrames returns the indices of up to five of a clip's frames, to be separated in the mode Moving: the
// middle one, and then sharp ones with parallax between them. Small grey copies of the frames, in order, will do.
func PickFrames(ctx context.Context, frames []*raster.Image) ([]int, error) {
	if err := checkInputs(frames); err != nil {
		return nil, err
	}
	return burst.Pick(ctx, frames)
}
