package overlay

import (
	"context"
	"math/bits"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
)

// Loader returns photo i of a set. It is called from several goroutines at once.
type Loader func(i int) (*raster.Image, error)

// The bounds of a search. Decoding is most of its time, and decoded photos are most of its memory.
const (
	enoughPhotos  = 10        // are read whatever their size
	mostPhotos    = 32        // more add little
	heldBytes     = 450 << 20 // of photos wait, decoded, until the overlay's place is known
	waveBytes     = 150 << 20 // of photos are decoded side by side
	decodedPixels = 115e6     // end the sample, once it is a fair share of the set
	fairShare     = 5
)

// sampler draws photos from all over a set, since neighbours are often alike.
type sampler struct {
	load    Loader
	waiting []int
	count   int
	wave    int // how many to load at once
	drawn   int
	pixels  int
}

func newSampler(count int, load Loader) *sampler {
	s := &sampler{load: load, count: count, wave: 2}
	width := bits.Len(uint(max(count, 1) - 1))
	for n := range uint(1) << width {
		if i := int(bits.Reverse(n) >> (bits.UintSize - width)); i < count {
			s.waiting = append(s.waiting, i)
		}
	}
	return s
}

// spent reports whether the sample is complete.
func (s *sampler) spent() bool {
	return len(s.waiting) == 0 || s.drawn >= mostPhotos || s.drawn >= enoughPhotos && s.pixels >= decodedPixels && fairShare*s.drawn >= s.count
}

// draw loads the next few photos, and returns what digest makes of those that can be used.
func draw[T any](ctx context.Context, s *sampler, digest func(index int, photo *raster.Image) T) ([]T, error) {
	wave := s.waiting[:min(s.wave, len(s.waiting), mostPhotos-s.drawn)]
	s.waiting = s.waiting[len(wave):]
	photos, digests := make([]*raster.Image, len(wave)), make([]T, len(wave))
	err := par.Each(ctx, len(wave), func(i int) {
		if photo, err := s.load(wave[i]); err == nil && !photo.Bands {
			photos[i], digests[i] = photo, digest(wave[i], photo)
		}
	})
	usable, largest := digests[:0], 1
	for i, photo := range photos {
		if photo != nil {
			usable = append(usable, digests[i])
			s.drawn++
			s.pixels += photo.Width * photo.Height
			largest = max(largest, bytesOf(photo))
			s.wave = min(max(waveBytes/largest, 1), 8)
		}
	}
	return usable, err
}

func bytesOf(m *raster.Image) int { return m.Width * m.Height * m.Channels * int(m.Depth) / 8 }

// glimpse is a photo of the first part of the sample, which finds the overlay's place.
type glimpse struct {
	index int
	depth raster.Depth
	photo *raster.Image // nil if there was no room to hold it
	headings
}

// survey draws photos until they fill the memory set aside for them.
func (s *sampler) survey(ctx context.Context) ([]glimpse, error) {
	var glimpses []glimpse
	for held := 0; !s.spent() && (held < heldBytes*3/4 || len(glimpses) < enoughPhotos); {
		wave, err := draw(ctx, s, glance)
		if err != nil {
			return nil, err
		}
		for _, g := range wave {
			if held += bytesOf(g.photo) + 8*len(g.cos.Pix); held > heldBytes {
				g.photo = nil
			}
			glimpses = append(glimpses, g)
		}
	}
	return glimpses, nil
}

func glance(index int, photo *raster.Image) glimpse {
	return glimpse{index, photo.Depth, photo, headingsOf(photo)}
}
