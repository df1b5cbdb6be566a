package imgio

import (
	"bufio"
	"encoding/binary"
	"io"

	"golang.org/x/image/webp"

	"imgsep/imgio/internal/pixel"
	"imgsep/imgio/raster"
)

// WebP is specified in RFC 9649.
func openWebP(src *io.SectionReader, _ ReadOptions) (*picture, error) {
	p := &picture{Channels: 3, Depth: raster.Uint8}
	const firstChunk, maxChunks = 12, 64
	for at, n := int64(firstChunk), 0; n < maxChunks; n++ {
		head, err := readAt(src, at, 8)
		if err != nil {
			break
		}
		kind, size := string(head[:4]), int64(binary.LittleEndian.Uint32(head[4:]))
		switch {
		case kind == "ANMF":
			return nil, errAnimation
		case kind == "ICCP":
			p.meta.ICC = readProfile(src, at+8, size)
		case kind == "EXIF" && size <= maxMetadata:
			data, _ := readAt(src, at+8, size) // damaged metadata does not spoil the image
			p.takeEXIF(parseEXIF(data))
		case kind == "XMP " && size <= maxMetadata:
			data, _ := readAt(src, at+8, size)
			p.takeXMP(data)
		case kind[:3] == "VP8" && at+8+size > src.Size():
			return nil, io.ErrUnexpectedEOF
		case kind == "VP8 " || kind == "VP8L":
			p.Lossy = kind == "VP8 "
			// Zeros are valid data, and a flat area can be coded as a run of them.
			const suspect = 256
			if zeros := trailingZeros(io.NewSectionReader(src, at+8, size)); zeros >= suspect {
				p.warn("its data ends in %d zeros, so the bottom of the image may be damaged", zeros)
			}
		case kind == "ALPH":
			p.Alpha = true
		}
		at += 8 + size + size%2
	}
	config, err := webp.DecodeConfig(from(src, 0))
	p.Width, p.Height = config.Width, config.Height
	return p.onePage(func() (*raster.Image, error) {
		// Lossy WebP has the range of video, which Go's own conversion ignores.
		return pixel.Decode(webp.Decode, bufio.NewReader(from(src, 0)), pixel.Matrix{Red: pixel.JFIF.Red, Blue: pixel.JFIF.Blue, Limited: true})
	}), err
}
