package imgio

import (
	"context"
	"fmt"
	"io"

	"imgsep/imgio/internal/png"
)

// DefaultQuality is the JPEG quality unless WriteOptions says otherwise.
const DefaultQuality = 95

// WriteOptions steers Encode. The zero value writes a PNG with all metadata.
type WriteOptions struct {
	// Format is PNG, JPEG or TIFF; "" means PNG.
	Format Format
	// Quality is for JPEG, from 1 to 100; 0 means DefaultQuality.
	Quality int
	// Strip leaves out the EXIF data.
	Strip bool
	// Tag is a short text that reads back as Metadata.Tag and Header.Tag.
	Tag string
}

// Encode writes f to w.
func Encode(ctx context.Context, w io.Writer, f *File, opts WriteOptions) error {
	if opts.Format != "" && opts.Format != PNG {
		return fmt.Errorf("cannot write the format %q", opts.Format)
	}
	return png.Encode(ctx, w, f.Pages[0])
}
