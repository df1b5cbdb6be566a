package burst

import (
	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/solve"
)

// unoccluded returns registered frames that count as unseen where a nearer part of the scene hides the place. Their motion m then
// takes two pixels of the first shot to one of theirs, and the one that matches worse is hidden: it has a small share of the weight that lands there.
//
//	share = w / W Wᵀ w,  w = 1 / (1 + ⟨r²⟩/s²)²
func (s stack) unoccluded(m motion) stack {
	const scale = 0.02 // s, in encoded values
	return s.each(func(k int, f frame) frame {
		if k == 0 {
			return f
		}
		squares := squaredResidual(f.light, s[0].light, noiseSigma(picture{larger(f.light.grey(), s[0].light.grey())}, nil))
		squares = affine(mul(squares, mul(f.unclipped, s[0].unclipped)).Blur(2, nil), 1/(scale*scale), 1)
		weight := div(filled(squares.W, squares.H, 1), mul(squares, squares))
		warp, _ := solve.Warp(m[k-1].Places(nil))
		pooled := func(p raster.Plane) raster.Plane {
			landed, back := raster.NewPlane(p.W, p.H), raster.NewPlane(p.W, p.H)
			warp.AddAdjoint(landed.Pix, p.Pix)
			warp.Apply(back.Pix, landed.Pix)
			return affine(back, 1, 1e-12)
		}
		hidden := mul(ramp(div(weight, pooled(weight)), 0.3, 0.1), ramp(pooled(filled(weight.W, weight.H, 1)), 1.3, 1.7))
		visible := ramp(hidden.Blur(1, nil), 0.5, 0.05)
		return frame{f.light, mul(f.seen, visible), mul(f.unclipped, visible)}
	})
}
