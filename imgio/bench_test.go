package imgio_test

import (
	"bytes"
	"image"
	"image/color/palette"
	"image/gif"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"imgsep/imgio"
	"imgsep/imgio/raster"
)

// photo returns 12 megapixels of smooth shades and fine grain, which compress about as a photo does.
var photo = sync.OnceValue(func() *imgio.File {
	m, random := raster.New(4000, 3000, 3, raster.Uint8), rand.New(rand.NewPCG(1, 1))
	for i := range m.U8 {
		x, y := i%m.Width, i/m.Width
		m.U8[i] = uint8(40 + (x*x/9000+y/5)%170 + random.IntN(7) + random.IntN(7))
	}
	return single(m)
})

func BenchmarkWrite(b *testing.B) {
	for _, format := range written {
		b.Run(string(format), func(b *testing.B) {
			file := photo()
			for b.Loop() {
				if err := imgio.Encode(b.Context(), io.Discard, file, imgio.WriteOptions{Format: format}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func benchmarkRead(b *testing.B, data []byte) {
	decode(b, data) // the first HEIC or AVIF also compiles its decoder
	for b.Loop() {
		decode(b, data)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, format := range written {
		b.Run(string(format), func(b *testing.B) { benchmarkRead(b, encode(b, photo(), imgio.WriteOptions{Format: format})) })
	}
	for name, writer := range map[string]func(io.Writer, image.Image) error{
		"png-filtered": (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode,
		"tiff-deflate": func(w io.Writer, m image.Image) error {
			return tiff.Encode(w, m, &tiff.Options{Compression: tiff.Deflate})
		},
		"bmp": bmp.Encode,
		"gif": func(w io.Writer, m image.Image) error {
			index := &image.Paletted{Pix: photo().Pages[0].U8, Stride: m.Bounds().Dx(), Rect: m.Bounds(), Palette: palette.Plan9}
			return gif.Encode(w, index, nil)
		},
	} {
		b.Run(name, func(b *testing.B) {
			var data bytes.Buffer
			if err := writer(&data, imgio.ToImage(photo().Pages[0])); err != nil {
				b.Fatal(err)
			}
			benchmarkRead(b, data.Bytes())
		})
	}
	// Go has no usable encoder for these.
	for name, command := range map[string]string{
		"webp": "cwebp -m 0 -q 85 in.png -o out", "heic": "heif-enc -q 50 -p preset=ultrafast in.png -o out", "avif": "avifenc -s 10 -y 420 in.png out",
	} {
		b.Run(name, func(b *testing.B) { benchmarkRead(b, convert(b, strings.Fields(command))) })
	}
}

// convert returns the file "out" that another program makes of the photo in "in.png".
func convert(b *testing.B, command []string) []byte {
	if _, err := exec.LookPath(command[0]); err != nil {
		b.Skip(err)
	}
	cmd := exec.CommandContext(b.Context(), command[0], command[1:]...)
	cmd.Dir = filepath.Dir(save(b, "in.png", encode(b, photo(), imgio.WriteOptions{})))
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	data, err := os.ReadFile(filepath.Join(cmd.Dir, "out"))
	if err != nil {
		b.Fatal(err)
	}
	return data
}
