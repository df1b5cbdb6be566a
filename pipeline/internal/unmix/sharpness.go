package unmix

import (
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/patches"
)

// Two shots are seldom equally sharp: a phone sharpens each by its own amount, and a hand shakes. Their fine detail then
// does not cancel, and each layer keeps outlines of the other. So at each scale the sharper shot is softened to match.

// sharpness is the gain of the detail of each of two shots that makes them equally sharp. One of them is 1.
type sharpness [2]float32

// transfer returns what the gains do to the detail of the layers, W diag(s) A.
func (d *denoiser) transfer(s sharpness) (t [2][2]float32) {
	for e := range 8 {
		j, k, i := e/4, e/2%2, e%2
		t[j][k] += d.unmixing[j][i] * s[i] * float32(d.mixing[i][k])
	}
	return t
}

// under returns the moments of the layers after a transfer.
func (s noiseSample) under(t [2][2]float32) noiseSample {
	// B is the first layer, and A the second.
	moment := func(u, v [2]float32, first, cross, second float32) float32 {
		return u[0]*v[0]*first + (u[0]*v[1]+u[1]*v[0])*cross + u[1]*v[1]*second
	}
	signal := func(j, k int) float32 { return moment(t[j], t[k], s.powerB, s.cross, s.powerA) }
	noise := func(j, k int) float32 { return moment(t[j], t[k], s.noiseB, s.noiseCross, s.noiseA) }
	return noiseSample{signal(1, 1), signal(0, 0), signal(0, 1), noise(1, 1), noise(0, 0), noise(0, 1)}
}

// matchSharpness returns the gains under which the layers of two shots covary only by their noise, and their moments then. With c, n and w as in
// noiseLevel, and c' the change of c with the log ratio δ of the gains, it takes Gauss-Newton steps on
//
//	min Σ w (c + δ c' - σ² n)²
func (d *denoiser) matchSharpness(samples []noiseSample) (sharpness, []noiseSample) {
	const steps, mostRatio = 4, 2
	gains, ratio, matched, slope := sharpness{1, 1}, float32(1), samples, d.transfer(sharpness{-0.5, 0.5})
	for range steps {
		level, _ := noiseLevel(matched)
		var ss, sn, nn, sc, nc float64
		for _, s := range matched {
			weight := 1 / (float64(s.powerA+2*level*s.noiseA)*float64(s.powerB+2*level*s.noiseB) + 1e-30)
			change := float64(slope[0][1]*max(s.powerA-level*s.noiseA, 0) + slope[1][0]*max(s.powerB-level*s.noiseB, 0))
			n, c := float64(s.noiseCross), float64(s.cross)
			ss, sn, nn, sc, nc = ss+weight*change*change, sn+weight*change*n, nn+weight*n*n, sc+weight*change*c, nc+weight*n*c
		}
		ratio *= 1 - float32(min(max((sc-sn*nc/(nn+1e-30))/(ss-sn*sn/(nn+1e-30)+1e-30), -0.3), 0.3))
		ratio = min(max(ratio, 1.0/mostRatio), mostRatio)
		gains = sharpness{min(1/ratio, 1), min(ratio, 1)}
		t := d.transfer(gains)
		matched = each(samples, func(s noiseSample) noiseSample { return s.under(t) })
	}
	return gains, matched
}

// soften applies the sharpness of each scale to the brightness of two layers.
func (d *denoiser) soften(layers []patches.Pyramid, arena *raster.Arena) {
	defer arena.Scope()()
	for level, gains := range d.sharpness {
		first, second, t := layers[0].Detail[level], layers[1].Detail[level], d.transfer(gains)
		before := arena.Plane(first.W, first.H).Pix
		copy(before, first.Pix)
		vec.Scale(first.Pix, first.Pix, t[0][0])
		vec.AddScaled(first.Pix, t[0][1], second.Pix)
		vec.Scale(second.Pix, second.Pix, t[1][1])
		vec.AddScaled(second.Pix, t[1][0], before)
	}
}
