package overlay

import (
	"context"
	"image"

	"imgsep/internal/par"
)

// A slow change, such as a shadow's, is lost in the noise between neighbours. It shows between the means of blocks.
const (
	blockSide = cellSide / 2
	stride    = 2 * blockSide
)

// findEven marks the pixels with no real change beside them, nor a slow one around them.
func (m *matte) findEven(ctx context.Context) error {
	m.even = make([]bool, len(m.points))
	for i, opaque := range m.opaque {
		m.even[i] = !opaque
	}
	for i := range m.links[:m.short] {
		if l := &m.links[i]; l.surprise() > realChange {
			m.even[l.from], m.even[l.to] = false, false
		}
	}
	corners, slow := m.linkBlocks()
	means := make([]strip, len(m.strips))
	par.For(len(means), func(k int) { means[k] = m.blockMeans(m.strips[k], corners) })
	if err := measureLinks(ctx, slow, means); err != nil {
		return err
	}
	for i := range slow {
		if slow[i].surprise() <= realChange {
			continue
		}
		from, to := corners[slow[i].from], corners[slow[i].to]
		for y := from.Y; y < to.Y+blockSide; y++ {
			for x := from.X; x < to.X+blockSide; x++ {
				m.even[m.at(x, y)] = false
			}
		}
	}
	return nil
}

// linkBlocks returns the corners of the band's whole blocks, and links between those that lie a stride apart.
func (b *band) linkBlocks() (corners []image.Point, links []link) {
	numbers := map[image.Point]int32{}
	for _, p := range b.points {
		corner := image.Pt(int(p.x), int(p.y))
		if p.x%blockSide == 0 && p.y%blockSide == 0 && b.at(corner.X+blockSide-1, corner.Y+blockSide-1) != none {
			numbers[corner] = int32(len(corners))
			corners = append(corners, corner)
		}
	}
	for _, step := range []image.Point{{stride, 0}, {0, stride}} {
		for i, corner := range corners {
			if next, there := numbers[corner.Add(step)]; there {
				links = append(links, link{from: int32(i), to: next})
			}
		}
	}
	return corners, links
}

func (b *band) blockMeans(s strip, corners []image.Point) (means strip) {
	for c := range means {
		means[c] = make([]uint16, len(corners))
	}
	for i, corner := range corners {
		var sums [3]int
		for y := range blockSide {
			start := b.at(corner.X, corner.Y+y)
			for c := range sums {
				for _, v := range s[c][start : start+blockSide] {
					sums[c] += int(v)
				}
			}
		}
		for c, sum := range sums {
			means[c][i] = uint16(sum / (blockSide * blockSide))
		}
	}
	return means
}
