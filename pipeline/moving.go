package pipeline

import (
	"context"
	"errors"

	"imgsep/imgio/raster"
)

// MovingModel is what the moving method estimated.
type MovingModel struct{}

func separateMoving(context.Context, []*raster.Image, Options) (*Result, error) {
	return nil, errors.New("mode moving is not built yet")
}
