package unmix

import (
	"errors"
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"imgsep/internal/vec"
)

// Pane is a flat sheet of glass seen through a polariser. Each ray meets it at its own angle, so the degree and the
// plane of polarisation change across the frame (Kong, Tai and Shin, "A physically-based approach to reflection
// separation", 2014). With Fresnel's reflectances Rs and Rp, and the turn φ of the plane of incidence, shot i is
//
//	x_i = g_i ((1 - m_i) scene + m_i reflection),  m_i = (Rs + Rp)/2 - (Rs - Rp)/2 cos 2(θ_i - φ)
//
// All angles are in degrees.
type Pane struct {
	// Incidence is the angle between the lens's axis and the pane's normal.
	Incidence float64 `json:"incidence"`
	// Azimuth is the direction in the frame towards that normal, clockwise from the right.
	Azimuth float64 `json:"azimuth"`
	// View is the lens's angle of view along the diagonal.
	View float64 `json:"view"`
	// Angles holds each shot's θ: how far the polariser is from where it cuts the most in the middle of the frame.
	Angles []float64 `json:"angles"`
	// Gains holds each shot's log g: its exposure, and then a factor for each of the terms of colour.
	Gains [][3]float64 `json:"gains"`
}

// The bounds of a Pane.
const leastIncidence, mostIncidence, leastView, mostView, mostLogGain = 10, 85, 2, 130, 8

func (p *Pane) clone() *Pane {
	other := *p
	other.Angles, other.Gains = slices.Clone(p.Angles), slices.Clone(p.Gains)
	return &other
}

func (p *Pane) check(inputs int) error {
	if p == nil {
		return nil
	} else if len(p.Angles) != inputs || len(p.Gains) != inputs {
		return errors.New("the pane needs an angle and gains for each input")
	}
	extreme := func(gains [3]float64) bool { return !(floats.Norm(gains[:], math.Inf(1)) <= mostLogGain) }
	if !(p.Incidence >= leastIncidence && p.Incidence <= mostIncidence && p.View >= leastView && p.View <= mostView) || slices.ContainsFunc(p.Gains, extreme) {
		return errors.New("the pane's incidence, view or gains are out of range")
	}
	return nil
}

// mixings sets dst to the mixing at samples of a frame, where the terms have the values basis.
func (p *Pane) mixings(dst *vec.Matrices, frame image.Point, basis [][]float32) {
	n := len(p.Angles)
	dst.Resize(n+2, 2, len(basis[0])) // with two rows to work in
	mean, cosine, sine, gain := dst.At(n, 0), dst.At(n, 1), dst.At(n+1, 0), dst.At(n+1, 1)
	p.reflectances(mean, cosine, sine, frame, basis[termX], basis[termY])
	for i, angle := range p.Angles {
		s, c := math.Sincos(2 * angle * degree)
		scene, reflection := dst.At(i, 0), dst.At(i, 1)
		vec.Combine(reflection, []float32{1, -float32(c), -float32(s)}, [][]float32{mean, cosine, sine})
		vec.Combine(gain, convert[float32](p.Gains[i][1:]), pick(basis, colourTerms))
		vec.AddScalar(gain, gain, float32(p.Gains[i][0]))
		vec.Exp(gain, gain)
		vec.Mul(reflection, reflection, gain)
		vec.Sub(scene, gain, reflection)
	}
	dst.Resize(n, 2, dst.Len)
}

// reflectances sets (Rs + Rp)/2, and (Rs - Rp)/2 times cos 2φ and sin 2φ, at places from -1 to 1 across and down the frame.
func (p *Pane) reflectances(mean, cosine, sine []float32, frame image.Point, xs, ys []float32) {
	const index = 1.5 // of glass
	reach := math.Tan(p.View/2*degree) / math.Hypot(float64(frame.X), float64(frame.Y))
	w, h := reach*float64(frame.X), reach*float64(frame.Y)
	sinA, cosA := math.Sincos(p.Azimuth * degree)
	sinI, cosI := math.Sincos(p.Incidence * degree)
	grazing := math.Cos(mostIncidence * degree) // a ray along the pane, or one that misses it, has no reflectance
	for at := range xs {
		// The ray is (u, v, 1), and the normal (sin I, 0, cos I).
		x, y := w*float64(xs[at]), h*float64(ys[at])
		u, v := x*cosA+y*sinA, y*cosA-x*sinA
		outside := max((u*sinI+cosI)/math.Sqrt(u*u+v*v+1), grazing)
		inside := math.Sqrt(index*index - 1 + outside*outside)
		// Two surfaces and the light between them make 2r/(1+r) of the r = ((a-b)/(a+b))² of one.
		slab := func(a, b float64) float64 { return (a - b) * (a - b) / (a*a + b*b) }
		rs, rp := slab(outside, inside), slab(index*index*outside, inside)
		along, across := sinI-u*cosI, v*cosI
		swing := (rs - rp) / 2 / (along*along + across*across + 1e-12)
		mean[at], cosine[at], sine[at] = float32((rs+rp)/2), float32(swing*(along*along-across*across)), float32(swing*2*along*across)
	}
}

// meanMixing returns the mixing averaged over the frame.
func (p *Pane) meanMixing(frame image.Point) [][]float64 {
	const side = 9
	var all vec.Matrices
	p.mixings(&all, frame, gridBasis(side, side, 2.0/side, 2.0/side, 1))
	return rows(normalised(dense(each(indices(all.Rows), func(i int) []float64 { return []float64{vec.Sum(all.At(i, 0)), vec.Sum(all.At(i, 1))} }))))
}

// paneStarts returns panes that face all ways, with the polariser turned either way, that roughly give a constant mixing of scene and
// reflection. What that leaves unexplained, outside, has the sign of sin 2θ in each shot.
func paneStarts(mixing [][]float64, outside []float64) (starts []*Pane) {
	const incidence, view, mean, swing, azimuths = 50, 60, 0.1, 0.09, 6
	// The ratio of the layers falls with cos 2θ. No shot starts at an extreme, where the turn of the plane has no effect.
	ratios := each(mixing, func(row []float64) float64 { return row[1] / (row[0] + row[1] + 1e-9) })
	weakest, span := floats.Min(ratios), weightRange(ratios)+1e-9
	for k := range 2 * azimuths {
		pane := &Pane{Incidence: incidence, Azimuth: float64(k/2) * 360 / azimuths, View: view}
		for i, ratio := range ratios {
			cosine := 0.93 * (1 - 2*(ratio-weakest)/span)
			pane.Angles = append(pane.Angles, math.Copysign(math.Acos(cosine)/2/degree, outside[i]*float64(1-k%2*2)))
			pane.Gains = append(pane.Gains, [3]float64{math.Log(max(mixing[i][0], 0.01) / (1 - mean + swing*cosine))})
		}
		starts = append(starts, pane)
	}
	return starts
}
