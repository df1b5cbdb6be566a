package pipeline

import (
	"context"
	"errors"

	"imgsep/imgio/raster"
)

// PageModel is what the page method estimated.
type PageModel struct{}

func separatePage(context.Context, []*raster.Image, Options) (*Result, error) {
	return nil, errors.New("mode page is not built yet")
}
