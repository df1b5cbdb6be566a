package deblur

import (
	"context"
	"fmt"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// decision is what to do to a photo. The restoration is set only if the outcome changes it.
type decision struct {
	outcome Outcome
	message string
	restoration
}

var (
	alreadySharp = decision{outcome: Sharp, message: "The photo is already sharp, at least in part, and is unchanged."}
	noBlurGiven  = decision{outcome: Sharp, message: "The kernel is one point, so the photo is unchanged."}
	tooSmall     = decision{outcome: LeftAlone, message: "The photo or region is too small to show its blur, so the photo is unchanged."}
	featureless  = decision{outcome: LeftAlone, message: "The photo has no edges that show its blur, and is unchanged."}
	unexplained  = decision{outcome: LeftAlone, message: "No one blur explains the photo, so it is unchanged."}
)

// Scores of sharpness.
const (
	crisp  = 0.65 // no blur is worth a search
	keen   = 0.5  // no blur that is wide in every direction leaves such edges
	fair   = 0.42 // a kernel of a few pixels is only the softness of any lens
	smudgy = 0.36 // a kernel of a few pixels cannot be all the blur
)

// Gains in sparsity, from a trial.
const (
	convincing = 0.12
	plausible  = 0.03
)

// Anchors for a kernel that was estimated, and for one that is also doubtful.
const (
	lightAnchor = 0.02
	heavyAnchor = 0.2
)

// accept plans the restoration for a kernel that the caller knows.
func (s *survey) accept(k raster.Plane) decision {
	if len(k.Pix) == 1 {
		return noBlurGiven
	}
	return restored(s.restoration(s.complete(k)))
}

// decide finds the blur, and how far it can be trusted.
func (s *survey) decide(ctx context.Context, progress *meter) (decision, error) {
	if len(s.levels.octaves) < 3 {
		return tooSmall, nil
	}
	sharpness := s.sharpness()
	switch {
	case s.levels.span <= max(leastSpan, 2*s.noise):
		return featureless, nil
	case sharpness > crisp:
		return alreadySharp, nil
	}
	b, err := s.estimate(ctx, progress)
	if err != nil {
		return decision{}, err
	}
	_, _, _, thickness := moments(b.kernel)
	switch pixels := 1 / vec.Dot(b.kernel.Pix, b.kernel.Pix); {
	case pixels < 10 && sharpness < smudgy:
		return unexplained, nil
	case pixels < 5, pixels < 10 && sharpness > fair:
		return alreadySharp, nil
	case thickness > 2 && sharpness > keen:
		return unexplained, nil
	}
	r := s.restoration(b)
	gain, err := s.try(ctx, r)
	switch {
	case !(gain > plausible):
		return unexplained, err
	case gain < convincing || sharpness > keen:
		r.anchor = heavyAnchor
		return decision{Cautious, fmt.Sprintf("The blur of about %d pixels is uncertain, so it was removed gently.", extent(r.kernel)), r}, err
	}
	r.anchor = lightAnchor
	return restored(r), err
}

func restored(r restoration) decision {
	return decision{Restored, fmt.Sprintf("Removed a blur of %d pixels.", extent(r.kernel)), r}
}

func (s *survey) restoration(b blur) restoration {
	// No kernel or tone curve is exact, and their errors act as noise.
	noise := math.Hypot(s.noise, 0.0055*s.levels.span)
	return restoration{photo: newPhoto(s.img, b.curve), kernel: b.kernel, noise: noise, span: s.levels.span}
}
