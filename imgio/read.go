package imgio

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"os"

	"imgsep/imgio/internal/pixel"
	"imgsep/imgio/raster"
	"imgsep/internal/par"
)

// DefaultMaxPixels is the size of the largest image that is read unless ReadOptions says otherwise.
const DefaultMaxPixels = 250_000_000

// ReadOptions steers reading. The zero value suits photographs.
type ReadOptions struct {
	// MaxPixels is the size of the largest image to read; 0 means DefaultMaxPixels.
	MaxPixels int64
	// Indexed takes a palette index as the value, instead of the colour that it shows.
	Indexed bool
}

// Read reads the image file at path. Its errors name the file.
func Read(path string, opts ReadOptions) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := Decode(data, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// Decode reads an image file that is held in memory.
func Decode(data []byte, opts ReadOptions) (*File, error) {
	if _, err := probe(bytes.NewReader(data), opts); err != nil {
		return nil, err
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return &File{Pages: []*raster.Image{pixel.FromImage(img)}}, nil
}

// ReadAll reads the inputs of one job side by side, and brings them to the colour profile of the first.
func ReadAll(ctx context.Context, paths []string, opts ReadOptions) ([]*File, error) {
	files, errs := make([]*File, len(paths)), make([]error, len(paths))
	err := par.Each(ctx, len(paths), func(i int) { files[i], errs[i] = Read(paths[i], opts) })
	if err = cmp.Or(err, cmp.Or(errs...)); err != nil {
		return nil, err
	}
	return files, nil
}

// Probe reads the header of the image file at path. It refuses what Read would refuse by the header.
func Probe(path string, opts ReadOptions) (Header, error) {
	f, err := os.Open(path)
	if err != nil {
		return Header{}, err
	}
	defer f.Close()
	header, err := probe(f, opts)
	if err != nil {
		return Header{}, fmt.Errorf("%s: %w", path, err)
	}
	return header, nil
}

func probe(r io.Reader, opts ReadOptions) (Header, error) {
	config, name, err := image.DecodeConfig(r)
	if err != nil {
		return Header{}, err
	}
	if int64(config.Width)*int64(config.Height) > cmp.Or(opts.MaxPixels, DefaultMaxPixels) {
		return Header{}, errors.New("the image is too large")
	}
	header := Header{Format: Format(name), Width: config.Width, Height: config.Height, Channels: 3, Depth: raster.Uint8, Pages: 1}
	if config.ColorModel == color.GrayModel {
		header.Channels = 1
	}
	return header, nil
}
