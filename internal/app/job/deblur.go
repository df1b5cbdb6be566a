package job

import (
	"context"

	"imgsep/imgio/raster"
	"imgsep/pipeline"
)

// Deblurring is the job that sharpens one photo, from one shot or several, or that deconvolves a measurement.
type Deblurring struct {
	Codec
	Options  pipeline.DeblurOptions
	Function Function
	// KernelFault, if set, says why the file of Function is no photo's kernel.
	KernelFault error
	// KernelPath, if set, says where to save the blur of the photo that goes to output, or returns "".
	KernelPath func(output string) string
}

// Plan says what deblurring would take.
func (d Deblurring) Plan(task Task) (Plan, error) {
	t, err := d.treat(context.Background(), task) // headers are read in no time
	if err != nil {
		return Plan{}, err
	}
	return d.plan(task, t.demand)
}

var deblurring = demand{kind: "deblur", results: 1, Fixed: 100e6, PerPixel: 3}

func deblurringOf(task Task) demand {
	d := deblurring
	if shots := int64(len(task.Inputs)); shots > 1 {
		// Each shot has its planes in every window, and a grey copy. Two more are held while they are registered.
		d.Fixed, d.PerPixel = d.Fixed+50e6*shots, d.PerPixel+2+shots
	}
	return d
}

// Do writes the sharpened photo. The outcome's verdict is the pipeline.DeblurOutcome.
func (d Deblurring) Do(ctx context.Context, task Task) (Outcome, error) {
	t, err := d.treat(ctx, task)
	if err != nil {
		return Outcome{}, err
	}
	r := retouching{Codec: d.Codec, demand: t.demand, scoring: pipeline.CompareOptions{Fit: pipeline.FitNone, Shift: true}}
	if d.KernelPath != nil {
		r.kernelPath = d.KernelPath(task.Output)
	}
	if t.options != nil {
		r.scoring.Shift = false
		r.work = func(l loaded) (retouched, error) { return d.deconvolve(ctx, task, l, *t.options) }
		return r.do(ctx, task)
	} else if d.KernelFault != nil {
		return Outcome{}, d.KernelFault
	}
	r.work = byPage(ctx, task, func(shots []*raster.Image) (retouchedPage, error) {
		result, err := pipeline.FitBlurShots(ctx, shots, d.Options)
		if err != nil {
			return retouchedPage{}, err
		}
		finding := pipeline.Finding{Verdict: pipeline.Verdict(result.Outcome), Reason: result.Message}
		if d.Options.Kernel.Pix == nil {
			finding.Advice = d.advice(result, len(shots))
		}
		return retouchedPage{Finding: finding, Notes: t.notes, source: result.Source, kernel: result.Kernel, field: result.Field}, nil
	})
	return r.do(ctx, task)
}

// advice says what to try after a search that did not end in a full restoration.
func (d Deblurring) advice(result *pipeline.DeblurResult, shots int) string {
	switch outcome := result.Outcome; {
	case outcome == pipeline.Restored:
		return ""
	case d.Options.Refocus && outcome == pipeline.AlreadySharp:
		return "If a small part is out of focus, crop the photo to it and refocus that."
	case outcome == pipeline.LeftAlone && result.Evidence == pipeline.DeblurEvidence{}: // there was nothing to search in
		return "If you know the blur, name it with --motion, --defocus or --kernel."
	case outcome == pipeline.Cautious && result.Field.Pix != nil:
		return "For a part that is still blurred, try --region X,Y,W,H on it, or name its blur with --motion or --defocus."
	case outcome == pipeline.Cautious || d.Options.Size != 0:
		return "Try --region X,Y,W,H on the part that matters, or name the blur with --motion or --defocus."
	}
	advice := "If it looks blurred, give the blur's length in pixels with --size N, or the blurred part with --region X,Y,W,H."
	if d.Options.Refocus {
		advice += " If it was not shaken, give --refocus a --region that is in focus."
	} else if shots == 1 {
		advice += " If some depths are out of focus, --refocus sharpens them."
	}
	return advice
}
