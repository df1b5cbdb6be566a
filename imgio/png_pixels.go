package imgio

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"

	"imgsep/imgio/raster"
)

// readPixels returns the samples as stored, with alpha as the last channel.
func (f *pngFile) readPixels() (*raster.Image, error) {
	chunks := &pngData{r: bufio.NewReaderSize(from(f.src, f.data), 1<<17)}
	packed := bufio.NewReaderSize(chunks, 1<<16)
	// The checksums of the chunks cover the same bytes as zlib's, which is far slower, so only its header is read.
	var head [2]byte
	if _, err := io.ReadFull(packed, head[:]); err != nil {
		return nil, err
	}
	if head[0]&0x0f != 8 || head[1]&0x20 != 0 {
		return nil, errors.New("its data is damaged")
	}
	m := raster.New(f.size[0], f.size[1], f.layout.Samples, f.Depth)
	read := f.readPass
	if f.interlaced {
		read = f.readInterlaced
	}
	err := read(m, flate.NewReader(packed))
	_, rest := io.Copy(io.Discard, chunks)
	if chunks.damaged {
		return nil, errPNGChecksum
	}
	return m, cmp.Or(err, rest)
}

// pngBatch is about how many bytes pass from inflating to unfiltering at a time.
const pngBatch = 1 << 18

// readPass fills m from filtered rows. Inflating cannot be split, so it gets a core to itself.
func (f *pngFile) readPass(m *raster.Image, r io.Reader) error {
	const buffers = 3
	stride := 1 + f.layout.RowBytes(m.Width)
	rows := min(max(pngBatch/stride, 1), m.Height)
	full, empty, done := make(chan []byte, buffers), make(chan []byte, buffers), make(chan bool)
	for range buffers {
		empty <- make([]byte, rows*stride)
	}
	go func() {
		valid, y, last := true, 0, make([]byte, stride-1)
		for batch := range full {
			above := last
			for row := range slices.Chunk(batch, stride) {
				valid = unfilter(row[0], row[1:], above, f.layout.RowBytes(1)) && valid
				f.layout.Unpack(m, 0, 0, y, m.Width, row[1:])
				above, y = row[1:], y+1
			}
			copy(last, above)
			empty <- batch
		}
		done <- valid
	}()
	var err error
	for y := 0; y < m.Height && err == nil; y += rows {
		batch := (<-empty)[:min(rows, m.Height-y)*stride]
		if _, err = io.ReadFull(r, batch); err == nil {
			full <- batch
		}
	}
	close(full)
	if !<-done {
		return errors.New("a row has an unknown filter")
	}
	return err
}

// readInterlaced reads the seven passes of Adam7.
func (f *pngFile) readInterlaced(m *raster.Image, r io.Reader) error {
	for _, p := range []struct{ x, y, dx, dy int }{
		{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2},
	} {
		if p.x >= m.Width || p.y >= m.Height {
			continue
		}
		pass := raster.New((m.Width-p.x+p.dx-1)/p.dx, (m.Height-p.y+p.dy-1)/p.dy, m.Channels, m.Depth)
		if err := f.readPass(pass, r); err != nil {
			return err
		}
		for c := range m.Channels {
			for y := range pass.Height {
				to, at := m.Offset(c, p.x, p.y+y*p.dy), pass.Offset(c, 0, y)
				if m.Depth == raster.Uint8 {
					scatter(m.U8[to:], pass.U8[at:at+pass.Width], p.dx)
				} else {
					scatter(m.U16[to:], pass.U16[at:at+pass.Width], p.dx)
				}
			}
		}
	}
	return nil
}

func scatter[T uint8 | uint16](dst, src []T, step int) {
	for i, v := range src {
		dst[i*step] = v
	}
}
