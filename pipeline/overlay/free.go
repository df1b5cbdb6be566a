package overlay

import (
	"slices"

	"imgsep/internal/grid"
)

// findFree marks all pixels but those in or next to a patch of overlay that the photos vouch for.
func (m *matte) findFree() {
	// Faint and even is most likely an error of the sums, as in the gaps between letters.
	covered := func(i int32) bool { return m.strength(i) > 2.5*faintest || m.strength(i) > faintest && !m.even[i] }
	free, seen := slices.Repeat([]bool{true}, len(m.points)), make([]bool, len(m.points))
	for i := range int32(len(free)) {
		if seen[i] || !covered(i) {
			continue
		}
		if patch := grid.Flood(i, seen, m.around, covered); m.vouched(patch) {
			for _, j := range patch {
				free[j] = false
			}
		}
	}
	m.free = m.erode(free)
}

// strength is how much the overlay changes a pixel: its opacity, or its shift of the mean scene if that is more.
func (m *matte) strength(i int32) float32 {
	if m.opaque[i] {
		return 1
	}
	opacity := 1 - m.clear[0][i]
	shift := m.added[0][i] - opacity*m.scene[i]
	return max(opacity/3, shift, -shift)
}

// vouched reports whether taking the patch out smooths most of the photos. An
// edge that a few scenes share by chance smooths those and roughens the rest.
func (m *matte) vouched(patch []int32) bool {
	const (
		mostPixels  = 2000 // are asked
		fewestEdges = 12
		majority    = 0.65
		leastGain   = 0.22 // of the steps
	)
	seen, remaining := make([]float32, len(m.strips)), make([]float32, len(m.strips))
	edges := 0
	patch = slices.DeleteFunc(slices.Clone(patch), func(i int32) bool { return m.even[i] })
	for n := 0; n < len(patch); n += 1 + len(patch)/mostPixels {
		p := patch[n]
		for _, q := range m.around(p) {
			if q == none {
				continue
			}
			if m.opaque[p] || m.opaque[q] {
				return len(patch) >= fewestEdges
			}
			weight := max(m.strength(p)-m.strength(q), 0)
			if weight < faintest {
				continue
			}
			edges++
			clear, added := m.clear[0], m.added[0]
			for k, s := range m.strips {
				from, to := float32(s[0][p])/65535, float32(s[0][q])/65535
				seen[k] += weight * abs(to-from)
				remaining[k] += weight * abs((to-added[q])*clear[p]-(from-added[p])*clear[q]) * 2 / (clear[p] + clear[q])
			}
		}
	}
	var smoothed, gain float32
	for k := range seen {
		if remaining[k] <= seen[k] {
			smoothed++
		}
		gain += (seen[k] - remaining[k]) / (max(seen[k], remaining[k]) + 1e-6)
	}
	photos := float32(len(seen))
	return edges >= fewestEdges && smoothed >= majority*photos && gain >= leastGain*photos
}
