package overlay

import (
	"context"
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/par"
)

// The surprise above which a link is a real change, and above which it proves an overlay.
const (
	realChange = 20
	sureChange = 100
)

// faintest is the strength under which the overlay cannot be told from the errors of its measurement.
const faintest = 0.012

// matte measures the overlay at each pixel of a band: seen = clear*scene + added.
// The links give its changes, and adding them up from the free part of the frame gives its values.
type matte struct {
	*band
	opaque []bool
	links  []link // between neighbours, then across opaque strokes
	short  int    // how many are between neighbours
	even   []bool // the overlay does not change around the pixel
	free   []bool // the overlay does not reach the pixel

	clear [3][]float32 // for luma and chroma, which may be softer
	added [3][]float32
	scene []float32 // the mean luma of the photos, at which the blend is known best
}

func newMatte(ctx context.Context, b *band, strips []strip) (*matte, error) {
	m := &matte{band: b, opaque: findOpaque(b, strips), free: make([]bool, len(b.points))}
	m.links = joinNeighbours(b, m.opaque)
	m.short = len(m.links)
	m.links = append(m.links, bridgeOpaque(b, m.opaque)...)
	if err := measureLinks(ctx, m.links, strips); err != nil {
		return nil, err
	}
	m.findEven()
	// Once the free pixels are known, the sums start from right beside the overlay and gather less error.
	m.integrate(ctx, 1)
	m.findFree()
	m.integrate(ctx, 3)
	for i, opaque := range m.opaque {
		if !opaque {
			continue
		}
		for c := range 3 {
			m.clear[c][i], m.added[c][i] = 0, 0
			for _, s := range strips {
				m.added[c][i] += float32(s[c][i]) / float32(65535*len(strips))
			}
		}
	}
	return m, ctx.Err()
}

// findEven marks the pixels with no real change beside them, in cells without a slow one such as a shadow's.
func (m *matte) findEven() {
	type trend struct{ slope, slopeWeight, level, levelWeight float32 }
	trends := make([][2]trend, len(m.place))
	changing := make([]bool, len(m.points))
	for i := range m.links[:m.short] {
		l := &m.links[i]
		if l.surprise() > realChange {
			changing[l.from], changing[l.to] = true, true
			continue
		}
		t := &trends[m.cellOf(l.from)][m.points[l.to].y-m.points[l.from].y]
		t.slope += l.slopeWeight * l.slope
		t.slopeWeight += l.slopeWeight
		t.level += l.levelWeight * (l.level[1][0] - l.level[0][0])
		t.levelWeight += l.levelWeight
	}
	m.even = make([]bool, len(m.points))
	for i := range int32(len(m.points)) {
		m.even[i] = !changing[i] && !m.opaque[i]
		for _, t := range trends[m.cellOf(i)] {
			if t.slope*t.slope/(t.slopeWeight+1)+t.level*t.level/(t.levelWeight+1) > realChange {
				m.even[i] = false
			}
		}
	}
}

// group gives each pixel a node. Pixels that must have one value share one: the
// free pixels, the rim of each plain, and the even pixels that touch within a cell.
// Stopping at the cell keeps a faint stretch of outline from joining a whole shape to its surroundings.
func (m *matte) group() (node []int32, nodes int) {
	node, nodes = make([]int32, len(m.points)), m.plains
	seen := make([]bool, len(m.points))
	for i, plain := range m.rim {
		if seen[i] = m.free[i] || plain != none; !m.free[i] {
			node[i] = plain
		}
	}
	for i := range int32(len(node)) {
		if seen[i] {
			continue
		}
		node[i], seen[i] = int32(nodes), true
		if m.even[i] {
			cell := m.cellOf(i)
			for _, j := range flood(i, seen, m.around, func(j int32) bool { return m.even[j] && m.cellOf(j) == cell }) {
				node[j] = int32(nodes)
			}
		}
		nodes++
	}
	return node, nodes
}

// integrate finds clear and then added, for luma alone or for all three channels.
func (m *matte) integrate(ctx context.Context, channels int) {
	node, nodes := m.group()
	var between []int32
	for i := range m.links {
		if l := &m.links[i]; node[l.from] != node[l.to] {
			between = append(between, int32(i))
		}
	}
	solve := func(measure func(l *link) (change, weight float32)) []float32 {
		net, wanted := network{nodes, make([]spring, len(between))}, make([]float32, len(between))
		for n, i := range between {
			l := &m.links[i]
			change, weight := measure(l)
			if int(i) >= m.short && l.surprise() < realChange {
				change = 0
			} else if int(i) < m.short && m.even[l.from] && m.even[l.to] {
				change, weight = 0, 10*weight // logos are mostly flat
			}
			net.springs[n], wanted[n] = spring{node[l.from], node[l.to], weight}, change
		}
		values, pixels := net.solve(ctx, wanted), make([]float32, len(node))
		for i, n := range node {
			pixels[i] = values[n]
		}
		return pixels
	}

	clear := solve(func(l *link) (float32, float32) { return l.slope, l.slopeWeight })
	for i, v := range clear {
		clear[i] = float32(math.Exp(float64(v)))
	}
	m.clear[0] = clear
	if channels > 1 {
		m.clear[1] = m.chromaClear()
		m.clear[2] = append([]float32(nil), m.clear[1]...)
	}
	// scene = seen/clear - lift, and the scene does not change along a link.
	par.For(channels, func(c int) {
		clear := m.clear[c]
		m.added[c] = solve(func(l *link) (float32, float32) {
			from, to := clear[l.from], clear[l.to]
			return l.level[1][c]/to - l.level[0][c]/from, l.levelWeight * from * to
		})
		for i := range clear {
			m.added[c][i] *= clear[i]
		}
	})
	m.scene = make([]float32, len(node))
	for i := range m.links[:m.short] {
		l := &m.links[i]
		for end, p := range [2]int32{l.from, l.to} {
			m.scene[p] = min(max((l.level[end][0]-m.added[0][p])/clear[p], 0), 1)
		}
	}
}

// chromaClear returns the luma's clear, softened if that fits the chroma's slopes better.
func (m *matte) chromaClear() []float32 {
	area := evenOut(m.bounds, 2)
	dense := raster.NewPlane(area.Dx(), area.Dy())
	index := func(p point) int { return (int(p.y)-area.Min.Y)*dense.W + int(p.x) - area.Min.X }
	sharp := m.clear[0]
	for i, p := range m.points {
		if dense.Pix[index(p)] = 1 - sharp[i]; m.opaque[i] {
			dense.Pix[index(p)] = 1
		}
	}
	dense = soften(dense, nil)
	soft := append([]float32(nil), sharp...)
	for i, p := range m.points {
		if m.clearOfPlains(image.Pt(int(p.x), int(p.y))) {
			soft[i] = max(1-dense.Pix[index(p)], leastClear)
		}
	}
	misfit := func(clear []float32) (total float64) {
		for i := range m.links[:m.short] {
			if l := &m.links[i]; !m.even[l.from] {
				total += math.Abs(math.Log(float64(clear[l.to]/clear[l.from])) - float64(l.chromaSlope))
			}
		}
		return total
	}
	if misfit(soft) < misfit(sharp) {
		return soft
	}
	return append(soft[:0], sharp...)
}

// clearOfPlains reports whether softening at p draws on the band alone.
func (m *matte) clearOfPlains(p image.Point) bool {
	return m.at(p.X-2, p.Y-2) != none && m.at(p.X+2, p.Y-2) != none && m.at(p.X-2, p.Y+2) != none && m.at(p.X+2, p.Y+2) != none
}

// strength is how much the overlay changes a pixel: its opacity, or its shift of the mean scene if that is more.
func (m *matte) strength(i int32) float32 {
	if m.opaque[i] {
		return 1
	}
	opacity := 1 - m.clear[0][i]
	shift := m.added[0][i] - opacity*m.scene[i]
	return max(opacity/2, shift, -shift)
}

// findFree marks all pixels but the patches of overlay that have a sure edge, and a pixel around them.
func (m *matte) findFree() {
	covered := make([]bool, len(m.points))
	spread := func(i int32) {
		if !covered[i] && m.strength(i) > 3*faintest {
			flood(i, covered, m.around, func(j int32) bool { return m.strength(j) > faintest })
		}
	}
	for i := range m.links[:m.short] {
		if l := &m.links[i]; l.surprise() > sureChange {
			spread(l.from)
			spread(l.to)
		}
	}
	for i := range int32(len(covered)) {
		if m.opaque[i] {
			spread(i)
		}
	}
	for i := range int32(len(covered)) {
		m.free[i] = !covered[i]
		for _, j := range m.around(i) {
			m.free[i] = m.free[i] && (j == none || !covered[j])
		}
	}
}

func sqrt(v float32) float32 { return float32(math.Sqrt(float64(v))) }
