// Package pipeline is the library's front door: images in, finished layers out.
// It touches no files; package imgio reads and writes them.
//
// Separate, Deblur, Deconvolve, RemoveOverlay and Mix return whole images. Each has a twin that stops before
// rendering, and returns tile sources that can be streamed into an imgio.Writer.
package pipeline

import "imgsep/pipeline/internal/method"

type (
	// Verdict is the judgement on a separation.
	Verdict = method.Verdict
	// Finding is a Verdict with its Reason and Advice, each one sentence for the user.
	Finding = method.Finding
	// Information is the multi-information Before and After unmixing, in nats a sample.
	Information = method.Information
	// Solver tells whether one iterative step of a fit converged.
	Solver = method.Solver
	// Scatter holds the first two coordinates of the same patches as Observed, Whitened and Rotated.
	Scatter = method.Scatter
	// Area is a rectangle of pixels.
	Area = method.Area
	// Capture is what a camera said of a shot: its Flash and its Exposure.
	Capture = method.Capture
	// Flash says whether a flash fired.
	Flash = method.Flash
	// InputError says which Input cannot be used, so that a caller can name its file.
	InputError = method.InputError
	// FieldError is InputError for an Input of one Field of a stack.
	FieldError = method.FieldError
)

// The verdicts. A doubtful result has layers; an inseparable one has none.
const (
	Separated   = method.Separated
	Doubtful    = method.Doubtful
	Inseparable = method.Inseparable
)

// The states of a Flash.
const (
	FlashUnknown = method.FlashUnknown
	FlashOff     = method.FlashOff
	FlashFired   = method.FlashFired
)
