package baseline

import (
	"bufio"
	"encoding/binary"
	"image"
	"io"
	"math"

	"imgsep/imgio/internal/pixel"
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// Decode reads the data of a scan that Scan has accepted, with k for luma and chroma.
func (h *Header) Decode(data *io.SectionReader, k pixel.Matrix) (*raster.Image, error) {
	s, err := readScan(bufio.NewReaderSize(data, 1<<16), int(min(data.Size(), int64(h.size.X)*int64(h.size.Y))))
	if err != nil {
		return nil, err
	}
	m := raster.New(h.size.X, h.size.Y, len(h.components), raster.Uint8)
	unit := h.components[0].blocks
	planes := []*raster.Image{pixel.Channel(m, 0)}
	for c := 1; c < m.Channels; c++ {
		if planes = append(planes, pixel.Channel(m, c)); unit != image.Pt(1, 1) {
			planes[c] = raster.New((m.Width+unit.X-1)/unit.X, (m.Height+unit.Y-1)/unit.Y, 1, raster.Uint8)
		}
	}
	if err := h.fill(planes, s); err != nil {
		return nil, err
	}
	if m.Channels == 3 {
		k.Convert(m, &image.YCbCr{
			Y: planes[0].U8, Cb: planes[1].U8, Cr: planes[2].U8, YStride: m.Width, CStride: planes[1].Width,
			SubsampleRatio: ratios[unit], Rect: m.Bounds(),
		})
	}
	return m, nil
}

// fill decodes the components into planes, a row of units at a time.
func (h *Header) fill(planes []*raster.Image, s *scan) error {
	unit := h.components[0].blocks.Mul(8)
	across, down := (h.size.X+unit.X-1)/unit.X, (h.size.Y+unit.Y-1)/unit.Y
	var bands [3][]*band
	for c, component := range h.components {
		for range component.blocks.Y {
			bands[c] = append(bands[c], newBand(across*component.blocks.X))
		}
	}
	var means [3]int
	t := newTransform(bands[0][0].blocks)
	for y := range down {
		for x := range across {
			if n := y*across + x; h.interval > 0 && n > 0 && n%h.interval == 0 {
				if err := s.restart(); err != nil {
					return err
				}
				clear(means[:])
			}
			for c := range h.components {
				component := &h.components[c]
				for _, b := range bands[c] {
					for i := range component.blocks.X {
						if err := s.block(component, &means[c], b, x*component.blocks.X+i); err != nil {
							return err
						}
					}
				}
			}
		}
		for c, plane := range planes {
			for i, b := range bands[c] {
				t.paint(plane, 8*(y*len(bands[c])+i), b)
			}
		}
	}
	return nil
}

// band is a row of blocks. Each coefficient of all its blocks lies in one run, so the transform works on whole runs.
type band struct {
	blocks       int
	coefficients []float32 // in the order of the zigzag
	last         int       // beyond this coefficient, all are zero
}

func newBand(blocks int) *band {
	blocks = (blocks + 31) &^ 31 // whole vectors
	return &band{blocks: blocks, coefficients: make([]float32, 64*blocks)}
}

// transform is the inverse DCT (T.81, section A.3.3) and its scratch.
type transform struct {
	cosines [8][8]float32 // by place, then frequency
	zigzag  [8][8]int     // by vertical, then horizontal frequency
	across  []float32     // by vertical frequency, then column, then block
	line    []float32     // by column, then block
	bytes   []uint8
	row     []uint8
}

func newTransform(blocks int) *transform {
	t := &transform{across: make([]float32, 64*blocks), line: make([]float32, 8*blocks), bytes: make([]uint8, 8*blocks), row: make([]uint8, 8*blocks)}
	for x := range 8 {
		t.cosines[x][0] = math.Sqrt2 / 4
		for u := 1; u < 8; u++ {
			t.cosines[x][u] = float32(math.Cos(float64((2*x+1)*u)*math.Pi/16) / 2)
		}
	}
	for k, sum := 0, 0; sum < 15; sum++ {
		for i := max(sum-7, 0); i <= min(sum, 7); i, k = i+1, k+1 {
			if sum%2 == 1 {
				t.zigzag[i][sum-i] = k
			} else {
				t.zigzag[sum-i][i] = k
			}
		}
	}
	return t
}

// paint stores the pixels of b in plane from row top on, and clears b.
func (t *transform) paint(plane *raster.Image, top int, b *band) {
	n := b.blocks
	var runs, rows [8][]float32
	used := 0
	for ; used < 8 && t.zigzag[used][0] <= b.last; used++ {
		u := 0
		for ; u < 8 && t.zigzag[used][u] <= b.last; u++ {
			runs[u] = b.coefficients[t.zigzag[used][u]*n:][:n]
		}
		rows[used] = t.across[8*n*used:][:8*n]
		for x := range 8 {
			vec.Combine(rows[used][x*n:][:n], t.cosines[x][:u], runs[:u])
		}
	}
	for y := range min(8, plane.Height-top) {
		vec.Combine(t.line[:8*n], t.cosines[y][:used], rows[:used])
		vec.ToBytes(t.bytes[:8*n], t.line[:8*n], 1)
		interleave(t.row, t.bytes[:8*n])
		copy(plane.U8[plane.Offset(0, 0, top+y):][:plane.Width], t.row)
	}
	clear(b.coefficients[:(b.last+1)*n])
	b.last = 0
}

// interleave sets dst[8*i+x] to src[x*n+i], where n is an eighth of src and a multiple of 8, by turning squares of 8 words.
func interleave(dst, src []uint8) {
	n := len(src) / 8
	word := func(at int) uint64 { return binary.LittleEndian.Uint64(src[at : at+8]) }
	swap := func(a, b uint64, shift uint, mask uint64) (uint64, uint64) {
		differ := (a>>shift ^ b) & mask
		return a ^ differ<<shift, b ^ differ
	}
	square := func(a, b, c, d uint64) (_, _, _, _ uint64) {
		a, b = swap(a, b, 8, 0x00ff00ff00ff00ff)
		c, d = swap(c, d, 8, 0x00ff00ff00ff00ff)
		a, c = swap(a, c, 16, 0x0000ffff0000ffff)
		b, d = swap(b, d, 16, 0x0000ffff0000ffff)
		return a, b, c, d
	}
	for i := 0; i < n; i += 8 {
		out := (*[64]byte)(dst[8*i:])
		put := func(at int, a, b, c, d uint64) {
			for k, w := range [4]uint64{a, b, c, d} {
				binary.LittleEndian.PutUint32(out[at+8*k:], uint32(w))
				binary.LittleEndian.PutUint32(out[at+8*k+32:], uint32(w>>32))
			}
		}
		for half := range 2 {
			at := 4*half*n + i
			a, b, c, d := square(word(at), word(at+n), word(at+2*n), word(at+3*n))
			put(4*half, a, b, c, d)
		}
	}
}
