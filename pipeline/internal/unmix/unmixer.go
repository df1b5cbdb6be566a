package unmix

import (
	"image"
	"slices"

	"gonum.org/v1/gonum/floats"

	"imgsep/ica"
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// gridStep is the distance in pixels between the points at which a varying mixing is inverted.
const gridStep = 16

// paneDamping is the difference between the directions of a pane's two layers, in radians, below which they are left mixed.
// Two shots are alike where the plane of polarisation lies halfway between their angles, and only noise would be amplified there.
const paneDamping = 0.03

// unmixer applies the inverse of a model's mixing to linear planes.
type unmixer struct {
	model            *Model
	mixing           ica.Refinement
	mixtures, layers int
	// frame is the size over which the mixing varies.
	frame image.Point
	// inverse holds, for each colour, each entry of the inverse on a grid: the frame reduced
	// gridStep times, or a single sample if the mixing is the same everywhere.
	inverse [][][]float32
	grid    image.Point
	// leak, unless it is empty, is a thumbnail of the share of the first layer that the model alone leaves in the second.
	leak raster.Plane
}

// gridOver returns the size of a grid that covers frame.
func gridOver(frame image.Point) image.Point { return frame.Div(gridStep).Add(image.Pt(2, 2)) }

func newUnmixer(model *Model, frame image.Point, colours int) (*unmixer, error) {
	u := &unmixer{model: model, mixing: model.refinement(colours), mixtures: len(model.Mixing), layers: model.layers(), frame: frame, grid: image.Pt(1, 1)}
	if model.Pane != nil || model.gains != nil || slices.ContainsFunc(placeTerms, func(b int) bool { return model.Variation[terms[b].name] != nil }) {
		u.grid = gridOver(frame)
	}
	u.inverse = make([][][]float32, colours)
	for c := range colours {
		basis := u.basis(c, u.grid.X, u.grid.Y, gridStep)
		entries, err := model.unmixings(&u.mixing, u.grid.X*u.grid.Y, frame, basis)
		if err != nil {
			return nil, err
		}
		if model.gains != nil {
			for e, gain := range u.relativeGains(basis) {
				vec.Div(entries[e%u.layers*u.mixtures+e/u.layers], entries[e%u.layers*u.mixtures+e/u.layers], gain)
			}
		}
		u.inverse[c] = entries
	}
	return u, nil
}

// basis returns the terms in colour c of w by h samples of the frame reduced k times. Those of colour are zero in grey shots.
func (u *unmixer) basis(c, w, h, k int) [][]float32 {
	values := gridBasis(w, h, float32(2*k)/float32(u.frame.X), float32(2*k)/float32(u.frame.Y), c)
	if len(u.inverse) == 1 {
		for _, b := range colourTerms {
			clear(values[b])
		}
	}
	return values
}

// unmixings is r.Unmixings, where r is the refinement of m, for any model. It leaves tone mapping out.
func (m *Model) unmixings(r *ica.Refinement, count int, frame image.Point, basis [][]float32) ([][]float32, error) {
	if m.Pane == nil {
		return r.Unmixings(count, basis)
	}
	var mixing, inverse vec.Matrices
	m.mixings(&mixing, frame, basis)
	leastSquaresInverse(&inverse, &mixing, new(vec.Matrices), paneDamping)
	for e := range 2 * mixing.Rows {
		j, i := e/mixing.Rows, e%mixing.Rows
		vec.Mul(inverse.At(j, i), inverse.At(j, i), mixing.At(m.strongest(j), j))
	}
	return slices.Collect(slices.Chunk(inverse.Data, inverse.Len)), nil
}

// strongest returns the mixture in which layer j is strongest. A layer is given as it appears there.
func (m *Model) strongest(j int) int { return floats.MaxIdx(column(m.Mixing, j)) }

// relativeGains returns what tone mapping multiplies each entry of the mixing by, at the samples where the terms have the values basis.
func (u *unmixer) relativeGains(basis [][]float32) [][]float32 {
	gains := each(u.model.gains, func(gain raster.Plane) []float32 { return sampleAt(gain, basis) })
	return each(indices(u.mixtures*u.layers), func(e int) []float32 {
		ratio := make([]float32, len(basis[0]))
		vec.Div(ratio, gains[e/u.layers], gains[u.model.strongest(e%u.layers)])
		return ratio
	})
}

// mixings returns each entry of the mixing itself, at the samples that basis takes.
func (u *unmixer) mixings(c, w, h, k int) []raster.Plane {
	var mixing vec.Matrices
	basis := u.basis(c, w, h, k)
	u.model.mixings(&mixing, u.frame, basis)
	entries := slices.Collect(slices.Chunk(mixing.Data, w*h))
	if u.model.Pane != nil {
		for j := range u.layers {
			own := slices.Clone(mixing.At(u.model.strongest(j), j))
			vec.Clamp(own, own, 1e-6, unlimited)
			for i := range u.mixtures {
				vec.Div(mixing.At(i, j), mixing.At(i, j), own)
			}
		}
	}
	if u.model.gains != nil {
		for e, gain := range u.relativeGains(basis) {
			vec.Mul(entries[e], entries[e], gain)
		}
	}
	if u.leak.Pix != nil {
		shares := sampleAt(u.leak, basis)
		for i := range u.mixtures {
			vec.MulAdd(mixing.At(i, 0), shares, mixing.At(i, 1))
		}
	}
	return each(entries, func(entry []float32) raster.Plane { return raster.Plane{W: w, H: h, Pix: entry} })
}

// apply returns the layers in colour c of the mixtures, which are a tile from the corner at of the frame reduced k times.
func (u *unmixer) apply(mixtures []raster.Plane, c int, at image.Point, k int, arena *raster.Arena) []raster.Plane {
	layers := arena.Planes(u.layers, mixtures[0].W, mixtures[0].H)
	defer arena.Scope()()
	values, weights := each(mixtures, pix), arena.Plane(mixtures[0].W, mixtures[0].H)
	for j, layer := range layers {
		row := u.inverse[c][j*u.mixtures:][:u.mixtures]
		if len(row[0]) == 1 {
			vec.Combine(layer.Pix, column(row, 0), values)
			continue
		}
		clear(layer.Pix)
		for i, entry := range row {
			interpolate(weights, raster.Plane{W: u.grid.X, H: u.grid.Y, Pix: entry}, at, k, arena)
			vec.MulAdd(layer.Pix, weights.Pix, values[i])
		}
	}
	return layers
}

// interpolate fills a tile of the frame reduced k times from a grid.
func interpolate(tile, grid raster.Plane, at image.Point, k int, arena *raster.Arena) {
	if k == 1 {
		defer arena.Scope()()
		grid.Enlarge(tile, at, gridStep, arena)
		return
	}
	toGrid := raster.Scaling(float64(k)/gridStep, float64(k)/gridStep)
	for p := range tile.Pix {
		tile.Pix[p] = grid.Sample(toGrid.Apply(float64(at.X+p%tile.W), float64(at.Y+p/tile.W)))
	}
}
