package job

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/app/report"
	"imgsep/internal/app/store"
)

// Listing is where a job of a batch puts what the batch's page, at Index, shows of it.
type Listing struct {
	Name                   string
	Page, Thumbnail, Index string
}

// view returns what a page shows of any job. The link of each picture is still its path.
func (t Task) view(outcome Outcome, scores *store.Scores, inputs, truths []report.Picture) report.Job {
	view := report.Job{Name: filepath.Base(t.Output), Finding: outcome.Finding, Notes: outcome.Notes, Deconvolution: outcome.Deconvolution, Inputs: inputs, Truths: truths}
	if scores != nil {
		view.Score, view.Baseline = scores.Layers, scores.Inputs
	}
	return view
}

// pictures names each of images after its path. Images that outnumber the paths are the pages of the last.
func pictures(paths []string, images []*raster.Image) []report.Picture {
	all := make([]report.Picture, len(images))
	for i, image := range images {
		path := paths[min(i, len(paths)-1)]
		all[i] = report.Picture{Name: filepath.Base(path), Image: image, Link: path}
	}
	return all
}

// seenFrom returns view with links that lead from the folder dir.
func seenFrom(dir string, view report.Job) report.Job {
	for _, list := range []*[]report.Picture{&view.Inputs, &view.Outputs, &view.Truths} {
		*list = slices.Clone(*list)
		for i, picture := range *list {
			(*list)[i].Link = store.Relative(dir, picture.Link)
		}
	}
	return view
}

// page returns the file name that shows view, and that will lie in the folder dir.
func page(dir, name string, view report.Job) store.Files {
	return store.File(name, func(ctx context.Context, w io.Writer) error { return report.WriteJob(ctx, w, seenFrom(dir, view)) })
}

// list writes the task's page and thumbnail for a batch, if it is in one, and adds them to outcome.
func (t Task) list(ctx context.Context, view report.Job, outcome *Outcome) error {
	l := t.Listing
	if l == nil {
		return nil
	}
	dir := filepath.Dir(l.Page)
	view.Name, view.Index = l.Name, store.Relative(dir, l.Index)
	var page, thumbnail bytes.Buffer
	if err := report.WriteListed(ctx, &page, &thumbnail, seenFrom(dir, view)); err != nil {
		return err
	}
	outcome.Files = append(outcome.Files, l.Page, l.Thumbnail)
	// No one else names a file after a job's key, so even one that a killed run never entered is the job's.
	t.Guard.Owned = store.Claims{l.Page: t.Guard.Owned[l.Page], l.Thumbnail: t.Guard.Owned[l.Thumbnail]}
	return store.Lone{Guard: t.Guard}.Replace(ctx, []store.Files{store.Bytes(l.Page, page.Bytes()), store.Bytes(l.Thumbnail, thumbnail.Bytes())})
}
