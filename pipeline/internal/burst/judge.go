package burst

import (
	"fmt"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/method"
)

const (
	// leastParallax, in pixels of the coarse size, is the motion under which two layers count as one.
	leastParallax = 1
	// reliableParallax is the share of the frame from which a reflection's broad shapes can be trusted.
	reliableParallax = 0.012
	// reliableEvidence is that from which the front layer accounts for much of what the shots differ by.
	reliableEvidence = 0.045
	// leastTransient is the part of the first shot that must be brighter than the others to be worth replacing.
	leastTransient = 0.002
)

const adviceToMove = "Take five shots with the same exposure, moving the camera a hand's width between them, both sideways and up or down."

func (b *burst) judge() method.Finding {
	switch {
	case b.tooSmall:
		return method.Refuse(fmt.Sprintf("Shots under %d pixels a side are too small to show two motions.", smallestSide), "Use the shots at their full size.")
	case b.best == nil:
		return method.Refuse("No other shot shows the scene of the first.", "Keep the same subject in the frame, and move less between shots.")
	case b.mixing > clearMixing:
		return method.Refuse("The layers change in strength from shot to shot, and do not move against each other.", "Use the photo mode, as for a polariser.")
	case b.best.links == nil && (b.unmatched != nil || b.transient.share > leastTransient):
		return method.Doubt("No single motion was found for the reflection, so only the parts that most shots lack were removed.",
			"Move less between shots, so that each shows mostly the same reflection.")
	case b.best.links == nil:
		return method.Refuse("No second layer explains the shots better than the scene alone: nothing is in front of it, or it could not be followed.", adviceToMove)
	}
	front, parallax := "reflection", slices.Max(b.best.links.lengths())
	if b.best.reflection == nil {
		front = "obstruction"
	}
	switch {
	case b.best.links.slight():
		return method.Doubt(fmt.Sprintf("The %s moved very little against the scene, so its broad shapes may remain.", front), adviceToMove)
	case b.netted:
		return method.Doubt("The front layer may be netting that is too dense to see round. It was removed as added light, which can leave a veil.",
			"Move nearer to the netting, so that its gaps are larger in the frame.")
	case len(b.shots) == 2:
		return method.Doubt(fmt.Sprintf("Two shots cannot show what lies behind the parts of the %s that run along its motion.", front), adviceToMove)
	case b.best.evidence < reliableEvidence:
		return method.Doubt("The reflection that was found explains little of how the shots differ, so parts of it may remain.", adviceToMove)
	}
	return method.Finding{
		Verdict: method.Separated,
		Reason:  fmt.Sprintf("The %s moves against the scene by up to %.0f pixels in %d shots.", front, parallax*b.reduction(), len(b.shots)),
	}
}

// slight reports whether m, a motion against the scene, stays under reliableParallax.
func (m motion) slight() bool {
	return slices.Max(m.lengths()) < reliableParallax*float64(max(m[0].DX.W, m[0].DX.H))
}

// walked reports whether the scene moved by more than a hand that tries to keep still allows.
func (b *burst) walked() bool {
	frame := b.coarse[0].light.bounds()
	far := 0.12 * float64(max(frame.Dx(), frame.Dy()))
	return slices.ContainsFunc(b.planes[0].Homographies(frame.Size()), func(h raster.Homography) bool { return h.Distance(raster.Identity, frame) > far })
}
