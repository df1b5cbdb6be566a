package heif

import (
	"image"
	"slices"
)

// canvas is a derived image that shows a coded one in its lower left corner.
//
// Package heic overwrites the first bytes of its result, misreads rows of under 128 pixels, and does not
// say how its colours are coded. None of this touches an image on a canvas, which always comes as JFIF.
type canvas struct {
	kind   string
	layout []byte
	size   image.Point
	bits   byte
	copies int // of the coded image
}

func canvasFor(tile image.Point, bits int) canvas {
	const margin, minWidth, wideFields = 2, 128, 1
	if bits == 8 {
		size := image.Pt(max(tile.X, minWidth), tile.Y+margin)
		return canvas{"iovl", slices.Concat(shorts(wideFields, 0, 0, 0, 0xffff), longs(size.X, size.Y, 0, margin)), size, 8, 1}
	}
	// The decoder's overlays hold only 8 bits. A grid of two rows serves instead, in twice the time.
	columns := (minWidth + tile.X - 1) / tile.X
	size := image.Pt(columns*tile.X, 2*tile.Y)
	return canvas{"grid", slices.Concat(shorts(wideFields, 1<<8|(columns-1)), longs(size.X, size.Y)), size, byte(bits), 2 * columns}
}

// file returns a HEIC file whose item 1 is c, and whose other items are the coded image with its properties.
func (c canvas) file(coded []byte, properties [][]byte) []byte {
	start := slices.Concat(box("ftyp", []byte("heic\x00\x00\x00\x00mif1heic")), box("mdat", c.layout, coded))
	entry := func(id int, kind string) []byte {
		return box("infe", longs(2<<24), shorts(id, 0), []byte(kind), []byte{0})
	}
	n := 1 + c.copies
	kinds := append(shorts(0, 0, n), entry(1, c.kind)...)
	places := append(shorts(0, 0, 0x4400, n, 1, 0, 1), longs(len(start)-len(coded)-len(c.layout), len(c.layout))...)
	parts := shorts(1, c.copies)
	links := append(longs(0, n), 0, 1, 2, 1, 2)
	for id := 2; id <= n; id++ {
		kinds = append(kinds, entry(id, "hvc1")...)
		places = slices.Concat(places, shorts(id, 0, 1), longs(len(start)-len(coded), len(coded)))
		parts = append(parts, shorts(id)...)
		links = slices.Concat(links, shorts(id), []byte{byte(len(properties)), 3, 4, 5}[:1+len(properties)])
	}
	own := append(box("ispe", longs(0, c.size.X, c.size.Y)), box("pixi", longs(0), []byte{3, c.bits, c.bits, c.bits})...)
	return append(start, box("meta", longs(0),
		box("hdlr", longs(0, 0), []byte("pict"), make([]byte, 13)), box("pitm", shorts(0, 0, 1)), box("iloc", places), box("iinf", kinds),
		box("iref", longs(0), box("dimg", parts)), box("iprp", box("ipco", own, slices.Concat(properties...)), box("ipma", links)))...)
}
