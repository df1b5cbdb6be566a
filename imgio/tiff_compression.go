package imgio

import (
	"bufio"
	"errors"
	"io"
	"math/bits"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/image/tiff/lzw"

	"imgsep/imgio/internal/fax"
	"imgsep/imgio/internal/ifd"
	"imgsep/imgio/internal/pixel"
)

// The compression schemes of TIFF, by libtiff's registry.
const (
	compressNone       = 1
	compressRuns       = 2
	compressGroup3     = 3
	compressGroup4     = 4
	compressLZW        = 5
	compressOldJPEG    = 6
	compressJPEG       = 7
	compressDeflate    = 8
	compressPackBits   = 32773
	compressOldDeflate = 32946
	compressAperioYCC  = 33003
	compressAperioRGB  = 33005
	compressJPEG2000   = 34712
	compressZstd       = 50000
)

// checkCoding takes the predictor, and refuses what cannot be expanded.
func (t *tiffImage) checkCoding() error {
	l := t.layout
	switch t.compression {
	case compressNone, compressPackBits:
	case compressLZW, compressDeflate, compressOldDeflate, compressZstd:
		t.predictor = max(t.dir.Int(ifd.Predictor, predictNone), predictNone)
		if t.predictor > predictFloat || t.predictor != predictNone && (l.Bits < 8 || bits.OnesCount(uint(l.Bits)) != 1) {
			return rare("TIFF with predictor %d on %d-bit samples", t.predictor, l.Bits)
		}
	case compressRuns, compressGroup3, compressGroup4:
		if l.Bits != 1 || l.Samples != 1 {
			return errors.New("it is coded as a fax, but is not black and white")
		}
	case compressJPEG, compressOldJPEG:
		if l.Bits != 8 || l.Kind != pixel.Unsigned || t.planes > 1 && t.photometric == tiffYCbCr {
			return rare("TIFF with this kind of JPEG")
		}
	case compressAperioYCC, compressAperioRGB, compressJPEG2000:
		return refusal("its tiles are JPEG 2000, which is not supported: convert it, as with `vips tiffsave FILE out.tif --tile --pyramid --bigtiff --compression deflate`")
	default:
		return rare("TIFF with compression %d", t.compression)
	}
	return nil
}

// expander holds the decompressors that are costly to make.
type expander struct {
	zlib io.ReadCloser
	zstd *zstd.Decoder
}

// expand returns the rows of a block of t.
func (e *expander) expand(t *tiffImage, r *bufio.Reader) (_ io.Reader, err error) {
	if t.dir.Int(ifd.FillOrder, 1) == 2 {
		r = bufio.NewReader(mirrored{r})
	}
	switch t.compression {
	case compressPackBits:
		return &packBits{r: r}, nil
	case compressLZW:
		return lzw.NewReader(r, lzw.MSB, 8), nil
	case compressDeflate, compressOldDeflate:
		if e.zlib == nil {
			e.zlib, err = zlib.NewReader(r)
			return e.zlib, err
		}
		return e.zlib, e.zlib.(zlib.Resetter).Reset(r, nil)
	case compressZstd:
		if e.zstd == nil { // without concurrency, it holds nothing that needs closing
			e.zstd, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<27))
			return e.zstd, err
		}
		return e.zstd, e.zstd.Reset(r)
	case compressRuns:
		return fax.NewReader(r, fax.Runs, t.size.X), nil
	case compressGroup3:
		if t.dir.Int(ifd.T4Options, 0)&1 != 0 {
			return fax.NewReader(r, fax.Group3Mixed, t.size.X), nil
		}
		return fax.NewReader(r, fax.Group3, t.size.X), nil
	case compressGroup4:
		return fax.NewReader(r, fax.Group4, t.size.X), nil
	}
	return r, nil
}

// mirrored reverses the bits of each byte.
type mirrored struct{ r io.Reader }

func (m mirrored) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	for i, b := range p[:n] {
		p[i] = bits.Reverse8(b)
	}
	return n, err
}

// packBits expands the runs of TIFF 6.0, section 9.
type packBits struct {
	r      *bufio.Reader
	run    []byte // what is left of this one
	buffer [128]byte
}

func (p *packBits) Read(dst []byte) (int, error) {
	for len(p.run) == 0 {
		code, err := p.r.ReadByte()
		switch {
		case err != nil:
		case code < 128:
			p.run = p.buffer[:code+1]
			_, err = io.ReadFull(p.r, p.run)
		case code > 128:
			p.run = p.buffer[:257-int(code)]
			code, err = p.r.ReadByte()
			for i := range p.run {
				p.run[i] = code
			}
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(dst, p.run)
	p.run = p.run[n:]
	return n, nil
}
