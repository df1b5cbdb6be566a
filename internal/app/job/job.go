// Package job does one piece of work from files to files: it reads the inputs,
// calls package pipeline, scores the result and stores it. The commands for one
// job and those for a folder all go through it.
package job

import (
	"errors"
	"fmt"
	"io"

	"imgsep/internal/app/report"
	"imgsep/internal/app/store"
	"imgsep/pipeline"
)

// Task names the files of one job.
type Task struct {
	Inputs []string
	// Truths are the images to score against, if any.
	Truths []string
	// DrawnOn are the other files that the result is made from, such as a kernel.
	DrawnOn []string
	// Output is a folder for a Separation or a Mixing, and a file otherwise.
	Output string
	// Stream, if set, takes the image of a job whose output is one, in place of Output.
	Stream io.Writer
	Guard  store.Guard
	// Report asks for a web page beside the result.
	Report bool
	// Listing is set for a job of a batch.
	Listing *Listing
}

// shown tells whether a page shows the task's result.
func (t Task) shown() bool { return t.Report || t.Listing != nil }

// needsWhole tells whether the result must be rendered at once: a score takes it whole,
// and a pipe cannot take the channels or slices of a stack side by side.
func (t Task) needsWhole() bool { return len(t.Truths) > 0 || t.Stream != nil }

// blame names the file in an error that points at one of the task's images.
func (t Task) blame(err error) error {
	if fault, ok := errors.AsType[*pipeline.TruthError](err); ok {
		return fmt.Errorf("%s %s", t.Truths[fault.Truth], fault.Reason)
	}
	if fault, ok := errors.AsType[*pipeline.InputError](err); ok {
		return fmt.Errorf("%s %s", t.Inputs[min(fault.Input, len(t.Inputs)-1)], fault.Reason)
	}
	return err
}

// Outcome is what every kind of job tells of itself.
type Outcome struct {
	pipeline.Finding
	Notes []string      `json:"notes,omitempty"`
	Score *report.Score `json:"score,omitempty"`
	// Deconvolution has an entry for each channel of a measurement that was deconvolved.
	Deconvolution []pipeline.DeconvolvedChannel `json:"deconvolution,omitempty"`
	// Files are the paths that were written.
	Files []string `json:"files"`
}
