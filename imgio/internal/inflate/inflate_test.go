package inflate_test

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"imgsep/imgio/internal/inflate"
)

// sample returns bytes of very unequal frequencies, with repeats at every distance.
func sample(n int) (data []byte) {
	random := rand.New(rand.NewPCG(1, 1))
	for len(data) < n {
		if data = append(data, byte(random.ExpFloat64()*4)); random.IntN(100) == 0 {
			distance := 1 + random.IntN(min(len(data), 1<<random.IntN(16)))
			for range random.IntN(300) {
				data = append(data, data[len(data)-distance])
			}
		}
	}
	return data[:n]
}

func compress(data []byte, level int) []byte {
	var packed bytes.Buffer
	w, _ := zlib.NewWriterLevel(&packed, level)
	_, _ = w.Write(data)
	w.Close()
	return packed.Bytes()
}

var levels = []int{zlib.HuffmanOnly, zlib.NoCompression, zlib.BestSpeed, zlib.DefaultCompression}

func TestExpandsWhatZlibWrites(t *testing.T) {
	r := new(inflate.Reader)
	for _, n := range []int{0, 1, 40, 5000, 1 << 20} {
		for _, level := range levels {
			packed := compress(sample(n), level)
			if got, err := io.ReadAll(r.Reset(bytes.NewReader(packed))); err != nil || !bytes.Equal(got, sample(n)) {
				t.Errorf("%d bytes at level %d: got %d bytes and %v", n, level, len(got), err)
			}
			if got, err := io.ReadAll(r.Reset(bytes.NewReader(packed[:len(packed)/2]))); !errors.Is(err, io.ErrUnexpectedEOF) || !bytes.HasPrefix(sample(n), got) {
				t.Errorf("half of %d bytes at level %d: %v", n, level, err)
			}
		}
	}
}

func FuzzAgreesWithFlate(f *testing.F) {
	for _, level := range levels {
		f.Add(compress(sample(30), level)[2:])
		f.Add(compress(sample(3000), level)[2:])
	}
	r := new(inflate.Reader)
	f.Fuzz(func(t *testing.T, packed []byte) {
		got, err := io.ReadAll(r.Reset(bytes.NewReader(append([]byte{0x78, 1}, packed...))))
		if want, fault := io.ReadAll(flate.NewReader(bytes.NewReader(packed))); fault == nil && (err != nil || !bytes.Equal(got, want)) {
			t.Errorf("got %d bytes and %v, want %d bytes", len(got), err, len(want))
		}
	})
}
