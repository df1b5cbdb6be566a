package align

import (
	"image"
	"math"

	"gonum.org/v1/gonum/mat"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// Geometry is how one rigid layer moves through several views, as plane plus parallax (Irani, Anandan and
// Cohen, "Direct recovery of planar-parallax from multiple frames", 2002). A point p of the first view
// has one depth γ relative to a plane, and view k shows it at
//
//	p_k ≃ H_k p + γ e_k
type Geometry struct {
	cameras []camera // for each view but the first
	// The range of γ, whose unit is about the frame's longer side in the view that moved most.
	least, most float64
}

// camera is the 3 by 4 matrix [H e].
type camera struct {
	h raster.Homography
	e [3]float64
}

func (c *camera) project(p point, depth float64) (place point, w float64) {
	w = c.h[6]*p.x + c.h[7]*p.y + c.h[8] + depth*c.e[2]
	return point{(c.h[0]*p.x + c.h[1]*p.y + c.h[2] + depth*c.e[0]) / w, (c.h[3]*p.x + c.h[4]*p.y + c.h[5] + depth*c.e[1]) / w}, w
}

// slope returns the derivative by depth of a place that project gave.
func (c *camera) slope(place point, w float64) point {
	return point{(c.e[0] - place.x*c.e[2]) / w, (c.e[1] - place.y*c.e[2]) / w}
}

// PlaneOf returns the Geometry of a flat layer that moves by the given homographies, in frames of the given size.
func PlaneOf(motions []raster.Homography, size image.Point) (g Geometry) {
	for _, h := range motions {
		g.cameras = append(g.cameras, camera{h: toUnits(size).Mul(h).Mul(toUnits(size).Inverse())})
	}
	return g
}

// Homographies returns the motion of the layer's plane to each other view, for frames of the given size.
func (g Geometry) Homographies(size image.Point) []raster.Homography {
	motions := make([]raster.Homography, len(g.cameras))
	for k, c := range g.cameras {
		motions[k], _ = c.inPixels(size)
	}
	return motions
}

// Flows returns Homographies as flows.
func (g Geometry) Flows(size image.Point) []Flow {
	flows := make([]Flow, len(g.cameras))
	for k, h := range g.Homographies(size) {
		flows[k] = FlowOf(raster.Mapping{H: h}, size.X, size.Y)
	}
	return flows
}

// inPixels returns H for frames of the given size, and H⁻¹e. The camera is then p_k ≃ H (p + γ H⁻¹e).
func (c *camera) inPixels(size image.Point) (h raster.Homography, e [3]float64) {
	units := toUnits(size)
	var solved mat.VecDense
	// Homography.Inverse would rescale H, and leave e behind.
	if solved.SolveVec(mat.NewDense(3, 3, c.h[:]), mat.NewVecDense(3, c.e[:])) == nil {
		z := solved.AtVec(2)
		e = [3]float64{(solved.AtVec(0) - units[2]*z) / units[0], (solved.AtVec(1) - units[5]*z) / units[4], z}
	}
	return units.Inverse().Mul(c.h).Mul(units), e
}

// leastW keeps a point behind the camera far outside its frame.
const leastW = 0.05

// flow returns the motion of pixels that have the given depths.
func (c *camera) flow(depth raster.Plane) Flow {
	h, e := c.inPixels(image.Pt(depth.W, depth.H))
	grid, p := Still(depth.W, depth.H).Places(nil), raster.NewPlanes(3, depth.W, depth.H)
	for i, plane := range p {
		row := h[3*i:]
		vec.Affine(plane.Pix, depth.Pix, float32(row[0]*e[0]+row[1]*e[1]+row[2]*e[2]), float32(row[2]))
		vec.AddScaled(plane.Pix, float32(row[0]), grid.U.Pix)
		vec.AddScaled(plane.Pix, float32(row[1]), grid.V.Pix)
	}
	vec.Clamp(p[2].Pix, p[2].Pix, leastW, math.MaxFloat32)
	vec.Div(p[0].Pix, p[0].Pix, p[2].Pix)
	vec.Div(p[1].Pix, p[1].Pix, p[2].Pix)
	addGrid(p[0], p[1], -1)
	return Flow{p[0], p[1]}
}

// resection gathers the normal equations of a Gauss-Newton step on one camera. Its first 8 unknowns are those of H.
type resection struct {
	unknowns int
	a        [11 * 11]float64
	b        [11]float64
}

// add asks c to take p at a depth to target.
func (r *resection) add(c *camera, p point, depth float64, target point, weight float64) {
	q, w := c.project(p, depth)
	x, y, one, d := p.x/w, p.y/w, 1/w, depth/w
	across := [11]float64{x, y, one, 0, 0, 0, -q.x * x, -q.x * y, d, 0, -q.x * d}
	down := [11]float64{0, 0, 0, x, y, one, -q.y * x, -q.y * y, 0, d, -q.y * d}
	for i := range r.unknowns {
		u, v := weight*across[i], weight*down[i]
		r.b[i] += u*(target.x-q.x) + v*(target.y-q.y)
		for j := i; j < r.unknowns; j++ {
			r.a[i*r.unknowns+j] += u*across[j] + v*down[j]
		}
	}
}

// step moves c. The damping leaves what few points cannot fix as it is.
func (r *resection) step(c *camera) {
	n := r.unknowns
	for i, damping := range []float64{2e-3, 2e-3, 1e-6, 2e-3, 2e-3, 1e-6, 2e-3, 2e-3, 1e-6, 1e-6, 1e-5}[:n] {
		r.a[i*n+i] += damping
	}
	var factor mat.Cholesky
	var change [11]float64
	if !factor.Factorize(mat.NewSymDense(n, r.a[:n*n])) || factor.SolveVecTo(mat.NewVecDense(n, change[:n]), mat.NewVecDense(n, r.b[:n])) != nil {
		return
	}
	for i := range 8 {
		c.h[i] += change[i]
	}
	for i := range c.e {
		c.e[i] += change[8+i]
	}
}
