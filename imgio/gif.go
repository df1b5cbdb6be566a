package imgio

import (
	"bufio"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"image/gif"
	"io"

	"imgsep/imgio/internal/pixel"
	"imgsep/imgio/raster"
)

// openGIF walks the blocks of a GIF file, since image/gif can count frames only by decoding them all.
func openGIF(src *io.SectionReader, opts ReadOptions) (*picture, error) {
	r := bufio.NewReader(from(src, 0))
	var screen struct {
		_             [6]byte
		Width, Height uint16
		Flags         byte
		_             [2]byte
	}
	if err := binary.Read(r, binary.LittleEndian, &screen); err != nil {
		return nil, err
	}
	p := &picture{Width: int(screen.Width), Height: int(screen.Height), Depth: raster.Uint8}
	palette, err := p.gifFrame(r, gifPalette(r, screen.Flags, nil))
	if err != nil {
		return nil, err
	}
	show := p.takePalette(palette, opts)
	return p.onePage(func() (*raster.Image, error) {
		img, err := gif.Decode(from(src, 0))
		if err != nil {
			return nil, err
		}
		frame := img.(*image.Paletted) // image/gif has no other kind
		for i, c := range frame.Palette[:min(len(frame.Palette), len(palette))] {
			palette[i].A = color.AlphaModel.Convert(c).(color.Alpha).A
		}
		return pixel.OnScreen(show(pixel.FromImage(frame, pixel.Matrix{})), frame.Rect.Min, image.Pt(p.Width, p.Height)), nil
	}), nil
}

// gifPalette reads the colour table that flags announce, or returns otherwise. If it is cut off, the next read fails.
func gifPalette(r *bufio.Reader, flags byte, otherwise pixel.Palette) pixel.Palette {
	if flags&0x80 == 0 {
		return otherwise
	}
	table, _ := r.Peek(3 * 2 << (flags & 7))
	palette := pixel.PaletteOf(table)
	_, _ = r.Discard(len(table))
	return palette
}

// gifFrame returns the palette of the one frame in r, and takes the XMP data.
func (p *picture) gifFrame(r *bufio.Reader, palette pixel.Palette) (pixel.Palette, error) {
	const extension, frame = '!', ','
	for seen := false; ; {
		kind, err := r.ReadByte()
		switch {
		case seen && kind == frame:
			return nil, errAnimation
		case seen && kind != extension:
			return palette, nil
		case err != nil:
			return nil, err
		case kind == frame:
			var head [9]byte
			if _, err := io.ReadFull(r, head[:]); err != nil {
				return nil, err
			}
			seen, palette = true, gifPalette(r, head[8], palette)
		case kind != extension:
			return nil, errors.New("it holds no image")
		}
		if err := p.gifBlock(r); err != nil {
			return nil, err
		}
	}
}

// gifXMP starts the extension whose packet is stored as it is, so that its letters serve as the lengths of pieces.
const gifXMP = "\xff\x0bXMP DataXMP"

// gifBlock reads a label or a code size, and then pieces that start with their length.
func (p *picture) gifBlock(r *bufio.Reader) error {
	start, _ := r.Peek(len(gifXMP))
	isXMP := string(start) == gifXMP
	var block []byte
	for size := 1; size != 0; {
		piece, err := r.Peek(size + 1)
		if err != nil {
			return err
		}
		if isXMP && len(block) < maxMetadata {
			block = append(block, piece...)
		}
		size = int(piece[size])
		_, _ = r.Discard(len(piece))
	}
	if isXMP {
		p.takeXMP(block[len(gifXMP):])
	}
	return nil
}
