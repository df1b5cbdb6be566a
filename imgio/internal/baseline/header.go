// Package baseline decodes the JPEG files that cameras write (ITU-T T.81): sequential, in one scan, grey or
// with colour at the same or a lower resolution. Vector kernels make it over twice as fast as image/jpeg.
package baseline

import (
	"encoding/binary"
	"errors"
	"image"
	"slices"
)

var errDamaged = errors.New("its coded data is damaged")

// Header collects the segments that precede the scan. Its methods take their bodies.
type Header struct {
	size       image.Point
	components []component
	quantisers [4][64]float32 // in the order of the zigzag
	codes      [2][4]*code    // for DC and AC
	interval   int
}

type component struct {
	id        byte
	blocks    image.Point // in a unit
	quantiser *[64]float32
	dc, ac    *code
}

// Frame takes the header of a sequential frame of 8-bit samples, whose length the caller has checked.
func (h *Header) Frame(body []byte) {
	h.size = image.Pt(int(binary.BigEndian.Uint16(body[3:])), int(binary.BigEndian.Uint16(body[1:])))
	for c := range slices.Chunk(body[6:], 3) {
		h.components = append(h.components, component{id: c[0], blocks: image.Pt(int(c[1]>>4), int(c[1]&15)), quantiser: &h.quantisers[c[2]&3]})
	}
	if len(h.components) == 1 {
		h.components[0].blocks = image.Pt(1, 1)
	}
}

// Quantisers takes tables of step sizes.
func (h *Header) Quantisers(body []byte) error {
	for len(body) > 0 {
		table, size := &h.quantisers[body[0]&3], 1+int(body[0]>>4)
		if size > 2 || len(body) < 1+64*size {
			return errDamaged
		}
		for k := range table {
			if table[k] = float32(body[1+k*size]); size == 2 {
				table[k] = float32(binary.BigEndian.Uint16(body[1+2*k:]))
			}
		}
		body = body[1+64*size:]
	}
	return nil
}

// Codes takes Huffman tables.
func (h *Header) Codes(body []byte) error {
	for len(body) > 0 {
		if len(body) <= maxLength {
			return errDamaged
		}
		c, n := newCode(body[1:1+maxLength], body[1+maxLength:])
		if c == nil {
			return errDamaged
		}
		h.codes[body[0]>>4&1][body[0]&3], body = c, body[1+maxLength+n:]
	}
	return nil
}

// Interval takes the number of units between restarts.
func (h *Header) Interval(body []byte) {
	if len(body) == 2 {
		h.interval = int(binary.BigEndian.Uint16(body))
	}
}

// ratios has the layouts of colour by the blocks of luma in a unit.
var ratios = map[image.Point]image.YCbCrSubsampleRatio{
	{1, 1}: image.YCbCrSubsampleRatio444, {2, 1}: image.YCbCrSubsampleRatio422,
	{2, 2}: image.YCbCrSubsampleRatio420, {1, 2}: image.YCbCrSubsampleRatio440,
}

// Scan takes the header of the first scan, and reports whether the file is one that Decode reads.
func (h *Header) Scan(body []byte) bool {
	n := len(h.components)
	if n != 1 && n != 3 || len(body) != 4+2*n {
		return false
	}
	for i := range h.components {
		c, tables := &h.components[i], body[2+2*i]
		c.dc, c.ac = h.codes[0][tables>>4&3], h.codes[1][tables&3]
		if _, known := ratios[c.blocks]; !known || i > 0 && c.blocks != image.Pt(1, 1) || body[1+2*i] != c.id || c.dc == nil || c.ac == nil {
			return false
		}
	}
	return true
}
