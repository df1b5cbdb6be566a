package page

import (
	"context"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/align"
)

// Flip says how the back lies against the front.
type Flip string

// The flips.
const (
	LeftRight    Flip = "left-right"    // turned like the page of a book
	TopBottom    Flip = "top-bottom"    // turned like the page of a calendar
	Diagonal     Flip = "diagonal"      // one side was also given a quarter turn
	AntiDiagonal Flip = "anti-diagonal" // the same, the other way
	Unflipped    Flip = "none"          // the back was already mirrored
)

// guess returns the flip about the middles of two frames.
func (f Flip) guess(front, back raster.Plane) raster.Homography {
	turn := map[Flip]raster.Homography{
		LeftRight:    {0: -1, 4: 1, 8: 1},
		TopBottom:    {0: 1, 4: -1, 8: 1},
		Diagonal:     {1: 1, 3: 1, 8: 1},
		AntiDiagonal: {1: -1, 3: -1, 8: 1},
		Unflipped:    raster.Identity,
	}[f]
	toMiddle := raster.Translation(-float64(front.W-1)/2, -float64(front.H-1)/2)
	return raster.Translation(float64(back.W-1)/2, float64(back.H-1)/2).Mul(turn).Mul(toMiddle)
}

const (
	smallestSide = 32
	// plainEvidence ends the search for the flip.
	plainEvidence = 0.04
)

// register returns the sheet under the flip that best explains its show-through, or nil if none does.
func register(ctx context.Context, scans [2]*raster.Image) (*sheet, error) {
	front, back := scans[0], scans[1]
	scale := int(math.Ceil(math.Sqrt(float64(max(front.Width*front.Height, back.Width*back.Height)) / workPixels)))
	if min(front.Width, front.Height, back.Width, back.Height) < smallestSide*scale {
		return nil, ctx.Err()
	}
	colours := [2][]raster.Plane{reduceScan(front, scale), reduceScan(back, scale)}
	grey := [2]raster.Plane{raster.Mean(colours[0]), raster.Mean(colours[1])}
	marks := [2]raster.Plane{faintMarks(grey[0]), faintMarks(grey[1])}
	flips := []Flip{LeftRight, TopBottom, Unflipped}
	if (front.Width > front.Height) != (back.Width > back.Height) {
		flips = append(flips, Diagonal, AntiDiagonal)
	}
	var best *sheet
	most := leastEvidence
	for _, flip := range flips {
		guess := flip.guess(grey[0], grey[1])
		motion, err := align.RegisterPlanes(ctx, marks[0], marks[1], align.Options{Guess: &guess, Local: true})
		if err != nil {
			return nil, err
		}
		if !motion.Found {
			continue
		}
		s := &sheet{scale: scale, colours: colours, grey: newChannel(grey[0], grey[1]), flip: flip}
		s.toOther = [2]raster.Mapping{motion.Mapping, motion.Inverse(bounds(grey[1]))}
		s.coverGains()
		if err := s.settle(ctx, 2); err != nil {
			return nil, err
		}
		evidence, err := s.fitVeil(ctx)
		if err != nil {
			return nil, err
		}
		if evidence > most {
			best, most = s, evidence
		}
		if evidence > plainEvidence {
			break
		}
	}
	return best, nil
}

// faintMarks returns how much darker a side is than its surroundings, so compressed
// that a ghost counts nearly as much as the ink that casts it.
func faintMarks(grey raster.Plane) raster.Plane {
	const ghost = 0.1 // a usual one's depth
	marks := grey.Clone()
	vec.Div(marks.Pix, marks.Pix, lightest(grey).Pix)
	vec.Affine(marks.Pix, marks.Pix, -1, 1)
	vec.Clamp(marks.Pix, marks.Pix, 0, 1)
	vec.AddScalar(marks.Pix, marks.Pix, ghost)
	vec.Log(marks.Pix, marks.Pix)
	return marks
}

// lightest returns a smooth level near the lightest values around each pixel: their mean under a high power.
func lightest(grey raster.Plane) raster.Plane {
	const cell, squarings = 8, 3
	power := grey.Clone()
	for range squarings {
		vec.Mul(power.Pix, power.Pix, power.Pix)
	}
	level := power.Reduce(cell, nil).Blur(2, nil)
	for range squarings {
		vec.Sqrt(level.Pix, level.Pix)
	}
	vec.Scale(level.Pix, level.Pix, 1.1)
	level.Enlarge(power, bounds(grey).Min, cell, nil)
	return power
}
