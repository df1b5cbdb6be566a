package job

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"imgsep/imgio"
	"imgsep/internal/app/clip"
	"imgsep/pipeline"
)

// isClip reports whether the task's one input is a video.
func (c Codec) isClip(task Task) bool {
	if len(task.Inputs) != 1 {
		return false
	}
	_, err := imgio.Probe(task.Inputs[0], c.Read)
	return errors.Is(err, imgio.ErrVideo)
}

// loadClip is load for a video: its one input has a page for each frame that was picked, the middle one first.
func (c Codec) loadClip(ctx context.Context, task Task, d demand) (l loaded, err error) {
	path := task.Inputs[0]
	video, err := clip.Open(ctx, path)
	if err != nil {
		return l, fmt.Errorf("%s: %w", path, err)
	}
	defer video.Close()
	frames, note, err := c.pickFrames(ctx, video)
	if err != nil {
		return l, fmt.Errorf("%s: %w", path, err)
	}
	sources := slices.Concat(task.Inputs, task.DrawnOn)
	task.Inputs = frames
	if l, err = c.loadFrom(ctx, task, d, sources); err != nil {
		return l, fmt.Errorf("%s: %w", path, err)
	}
	l.inputs, l.notes = []*imgio.File{{Pages: firstPages(l.inputs)}}, []string{note}
	if video.HDR {
		l.notes = append(l.notes, "The clip is HDR, and its frames were tone-mapped to sRGB.")
	}
	return l, nil
}

// pickFrames returns the files of the frames to separate, and a note on them.
func (c Codec) pickFrames(ctx context.Context, video *clip.Clip) (frames []string, note string, err error) {
	if err := c.Read.Admit(video.Width, video.Height); err != nil {
		return nil, "", err
	}
	paths, err := video.Previews(ctx)
	if err != nil {
		return nil, "", err
	}
	previews, err := imgio.ReadAll(ctx, paths, imgio.ReadOptions{})
	if err != nil {
		return nil, "", err
	}
	picked, err := pipeline.PickFrames(ctx, firstPages(previews))
	if err != nil {
		return nil, "", err
	}
	frames, err = video.Frames(ctx, picked)
	return frames, fmt.Sprintf("Of the %d frames that were looked at, %d were used. The layers have the view of the middle one.", len(paths), len(picked)), err
}
