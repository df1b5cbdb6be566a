package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/app/store"
	"imgsep/pipeline"
)

// OverlaySearch is the job that finds the overlay which its inputs share.
type OverlaySearch struct {
	Codec
	// Folder is where the photos come from. The overlay belongs to it, whichever photos are in it now.
	Folder string
}

// Do writes the overlay to the task's output, if there is one to find, and returns the inputs that it drew on.
func (s OverlaySearch) Do(ctx context.Context, task Task) (outcome Outcome, used []string, err error) {
	target := store.Lone{Inputs: []string{s.Folder}, Guard: task.Guard}
	if err := target.Check(task.Output); err != nil {
		return Outcome{}, nil, err
	}
	used, faults := make([]string, len(task.Inputs)), make([]error, len(task.Inputs))
	found, err := pipeline.FindOverlay(ctx, len(task.Inputs), func(i int) (*raster.Image, error) {
		files, err := s.readAll(ctx, task.Inputs[i:i+1])
		if faults[i] = err; err != nil {
			return nil, err
		}
		used[i] = task.Inputs[i]
		return files[0].Pages[0], nil
	})
	if err != nil {
		return Outcome{}, nil, err
	}
	used = slices.DeleteFunc(used, func(path string) bool { return path == "" })
	outcome = Outcome{Finding: found.Finding, Notes: found.Notes, Files: []string{}}
	if found.Overlay == nil {
		// With no overlay there are no jobs to name the bad files, which may be the cause.
		if fault := errors.Join(faults...); len(used) == 0 && fault != nil {
			return Outcome{}, nil, fault
		} else if fault != nil {
			outcome.Notes = strings.Split(fault.Error(), "\n")
		}
		return outcome, used, nil
	}
	outcome.Files = []string{task.Output}
	if target.Sources, err = store.NewSources(ctx, unblending.kind, used); err != nil {
		return Outcome{}, nil, err
	}
	file := store.Image(task.Output, single(found.Overlay.Image()), imgio.WriteOptions{Tag: target.Tag(task.Output)})
	return outcome, used, target.Replace(ctx, []store.Files{file})
}

// Removal is the job that takes a known overlay out of one photo.
type Removal struct {
	Codec
	Overlay *pipeline.Overlay
}

// Plan says what removing the overlay would take.
func (r Removal) Plan(task Task) (Plan, error) { return r.plan(task, unblending) }

var unblending = demand{kind: "overlay", results: 1, Fixed: 20e6}

// Do writes the photo without the overlay.
func (r Removal) Do(ctx context.Context, task Task) (Outcome, error) {
	remove := func(photos []*raster.Image) (retouchedPage, error) {
		removal, err := pipeline.FitRemoval(ctx, photos[0], r.Overlay)
		if err != nil {
			return retouchedPage{}, err
		}
		result := retouchedPage{Finding: removal.Finding, source: removal.Source}
		if removal.Filled > 0 {
			result.Notes = []string{fmt.Sprintf("Pixels that the overlay hid wholly, here %d, were filled in from their surroundings.", removal.Filled)}
		}
		return result, nil
	}
	return retouching{Codec: r.Codec, demand: unblending, work: byPage(ctx, task, remove), scoring: pipeline.CompareOptions{Fit: pipeline.FitNone}}.do(ctx, task)
}
