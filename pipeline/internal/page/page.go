// Package page takes show-through out of the scans of a sheet's two sides.
//
// The model is that of Sharma, "Show-through cancellation in scans of duplex printed documents"
// (2001), before he linearises it. For the front, and likewise for the back:
//
//	Rˢ = R (1 - h ⊗ A),  A = 1 - R_b / R_p
//
// Rˢ is the scan, R the clean side, and A the absorptance of the clean other side R_b, mirrored
// into place, against the bare paper R_p. The show-through PSF h adds up to the paper's transmission.
// Each clean side needs the other, so they are found alternately. Paper blurs away fine detail, so all
// this runs on reduced copies, and the scans are only divided by the attenuation 1 - h ⊗ A:
// whatever has no ink behind it stays as it is.
package page

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/stat"

	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/align"
	"imgsep/pipeline/internal/method"
)

// Model is what was measured of a sheet.
type Model struct {
	Flip Flip `json:"flip"`
	// Homography takes a pixel of the front to its place in the back, apart from the local correction.
	Homography raster.Homography `json:"homography"`
	// Bend is the root mean square of the local correction, in pixels.
	Bend float64 `json:"bend"`
	// Transmission is the share by which solid black dims the other side, for each channel.
	Transmission []float64 `json:"transmission"`
	// Blur is the standard deviation of the show-through PSF, in pixels.
	Blur float64 `json:"blur"`
	// Paper is the colour of the bare paper in the front and in the back, 0..1.
	Paper [2][]float64 `json:"paper"`
}

// maxTransmission is more than any paper's: such scans show the same side.
const maxTransmission = 0.8

// Fit measures the show-through of a sheet from the scans of its front and back.
// Its Sources give each side in its own frame. The Model is nil if no show-through was found.
func Fit(ctx context.Context, request method.Request, _ *Model) (*method.Fit, *Model, error) {
	scans := request.Inputs()
	if len(scans) == 1 {
		finding := method.Refuse("One side alone does not tell its own faint marks from those that show through.", "Scan the back as well, and give both.")
		return &method.Fit{Finding: finding}, nil, nil
	}
	depth := cmp.Or(request.Depth, scans[0].Depth)
	s, err := register(ctx, scans[0], scans[1])
	if err != nil {
		return nil, nil, err
	}
	if s == nil {
		// A book has blank and opaque leaves too, and its copy should not lack them.
		return &method.Fit{
			Finding: method.Doubt("Neither side was found to show through the other, so both are left as they were.",
				"If there is show-through, check that these are the two sides of one sheet, scanned whole at one resolution."),
			Mixing:  [][]float64{{1, 0}, {0, 1}},
			Sources: []*raster.Tiled{divided(scans[0], nil, 1, depth), divided(scans[1], nil, 1, depth)},
		}, nil, nil
	}
	if t := s.psf.transmission(); t > maxTransmission {
		reason := fmt.Sprintf("Each scan holds %.0f%% of the other, so they seem to show the same side.", 100*min(t, 1))
		finding := method.Refuse(reason, "Give the front and the back of one sheet; if the paper is that thin, scan it on black card.")
		return &method.Fit{Finding: finding}, nil, nil
	}
	channels, err := s.refine(ctx)
	if err != nil {
		return nil, nil, err
	}
	model := s.model(channels)
	t := stat.Mean(model.Transmission, nil)
	fit := &method.Fit{Verdict: method.Separated, Mixing: [][]float64{{1, t}, {t, 1}}, Solvers: s.solvers(channels)}
	for side, scan := range scans {
		fit.Sources = append(fit.Sources, divided(scan, attenuations(channels, side, s.scale), s.scale, depth))
		fit.Covered = append(fit.Covered, align.Covered(s.toOther[side].Enlarged(s.scale), scan.Bounds(), scans[1-side].Bounds()))
	}
	return fit, model, nil
}
