package imgio

import (
	"encoding/binary"
	"errors"
	"image"
	"io"
	"slices"

	"github.com/gen2brain/avif"

	"imgsep/imgio/internal/heif"
	"imgsep/imgio/internal/pixel"
	"imgsep/imgio/raster"
)

const errHDR refusal = "an HDR tone curve (PQ or HLG) is not supported: export it from a photo editor as a 16-bit TIFF"

// openHEIF reads the header of a HEIC or AVIF file.
func openHEIF(src *io.SectionReader, opts ReadOptions) (*picture, error) {
	item, err := heif.Primary(src)
	if err != nil {
		return nil, err
	}
	size := item.Size()
	if err := opts.admit(size.X, size.Y, 0); err != nil {
		return nil, err
	}
	p, decode := &picture{Format: HEIC, Channels: 3, Depth: raster.Uint8}, decodeHEIC
	switch item.Coding() {
	case "hvc1":
	case "av01":
		if p.Format, decode = AVIF, decodeAVIF; item.Deep() {
			p.Depth = raster.Uint16
		}
	default:
		return nil, rare("HEIF with an image of the kind %q", item.Coding())
	}
	if item.Grey() {
		p.Channels = 1
	}
	if p.meta.ICC = item.Profile(); p.meta.ICC == nil {
		code := item.Colours()
		if code.HDR() {
			return nil, errHDR
		}
		p.takeCode(code, item.Grey())
	}
	if item.EXIF != nil {
		if data, err := item.EXIF.Data(maxMetadata); err == nil && len(data) > 4 {
			p.takeEXIF(parseEXIF(data[min(4+int64(binary.BigEndian.Uint32(data)), int64(len(data))):]))
		}
	}
	if item.XMP != nil {
		data, _ := item.XMP.Data(maxMetadata) // damaged metadata does not spoil the image
		p.takeXMP(data)
	}
	p.Lossy = !item.CodedAsRGB()
	p.Alpha = p.Lossy && item.HasAlpha()
	var area image.Rectangle
	area, p.orientation = item.Frame() // that of EXIF only repeats it
	p.Width, p.Height = area.Dx(), area.Dy()
	return p.onePage(func() (*raster.Image, error) {
		if endsInZeros(item) || item.Alpha != nil && endsInZeros(item.Alpha) {
			return nil, errZeros
		}
		m, err := decode(src, item)
		if err != nil {
			return nil, err
		}
		if item.Grey() {
			m = pixel.Grey(m)
		}
		if area != m.Bounds() {
			m = m.Crop(area).Clone()
		}
		return m, nil
	}), nil
}

// endsInZeros finds damage that both decoders pass over. HEVC and AV1 end their data with a set bit, and need no padding.
func endsInZeros(item *heif.Item) bool {
	const padding = 32
	coded := item.Tiles
	if len(coded) == 0 {
		coded = []*heif.Item{item}
	}
	return slices.ContainsFunc(coded, func(it *heif.Item) bool { return trailingZeros(it.Tail(padding)) == padding })
}

func decodeHEIC(src *io.SectionReader, item *heif.Item) (*raster.Image, error) {
	m, err := item.DecodeHEVC(src.Size())
	if err != nil || item.Alpha == nil {
		return m, err
	}
	if item.Alpha.Size() != item.Size() {
		return nil, rare("HEIC whose alpha has a size of its own")
	}
	alpha, err := item.Alpha.DecodeHEVC(src.Size())
	if err != nil {
		return nil, err
	}
	if m.Alpha = pixel.SplitAlpha(alpha, 1).Alpha; m.Alpha != nil && item.Premultiplied {
		pixel.Unpremultiply(m)
	}
	return m, nil
}

func decodeAVIF(src *io.SectionReader, item *heif.Item) (*raster.Image, error) {
	m, err := pixel.Decode(avif.Decode, from(src, 0), pixel.JFIF)
	if err != nil {
		return nil, err
	}
	if m.Bounds().Size() != item.Size() || m.Alpha != nil && undecoded(m.Alpha, item) {
		return nil, errors.New("its data is damaged")
	}
	return m, nil
}

// undecoded tells by its alpha that an AVIF result was never written. The decoder
// reports no fault in the coded data: it returns zeros after a few stray bytes.
func undecoded(alpha *raster.Image, item *heif.Item) bool {
	if !item.HasAlpha() {
		return true
	}
	const stray = 16
	opacity := alpha.AtDepth(raster.Uint8).U8
	return slices.Max(opacity[min(stray, len(opacity)/stray):]) == 0
}
