package pipeline

import (
	"context"
	"errors"

	"imgsep/imgio/raster"
)

// ChannelsModel is what the channels method estimated.
type ChannelsModel struct{}

func separateChannels(context.Context, []*raster.Image, Options) (*Result, error) {
	return nil, errors.New("mode channels is not built yet")
}
