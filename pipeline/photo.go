package pipeline

import (
	"context"
	"errors"

	"imgsep/imgio/raster"
)

// PhotoModel is what the photo method estimated.
type PhotoModel struct{}

func separatePhotos(context.Context, []*raster.Image, Options) (*Result, error) {
	return nil, errors.New("mode photo is not built yet")
}
