package batch

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"imgsep/internal/app/job"
	"imgsep/internal/app/report"
	"imgsep/internal/app/store"
)

// SummaryName is the name of the table of jobs in the output folder.
const SummaryName = "summary.csv"

// pagesFolder holds each job's page and thumbnail for the report.
const pagesFolder = "report-files"

// gathering is the ledger's name for the files that sum up a batch. No job has it.
const gathering = "/summary"

func (b Batch) gatheredPaths() []string {
	return []string{filepath.Join(b.Out, SummaryName), filepath.Join(b.Out, store.ReportName)}
}

// Check returns why the batch could not finish, if that is known before any job is done.
func (b Batch) Check() error {
	if out, err := os.Stat(b.Out); err == nil {
		if source, err := os.Stat(b.Source); err == nil && os.SameFile(source, out) {
			return fmt.Errorf("%s holds the inputs, and results there would be taken for more of them; choose another output with -o", b.Out)
		}
		if !out.IsDir() {
			return fmt.Errorf("%s is a file, where the output folder is to be", b.Out)
		}
	}
	return b.gathered().Check(b.gatheredPaths()...)
}

// gathered returns the place of the table and the report.
func (b Batch) gathered() store.Lone {
	b.Guard.Owned = b.claims(b.lookUp(gathering))
	return store.Lone{Guard: b.Guard}
}

// Gather writes the table and the report of rows, and returns their paths.
func (b Batch) Gather(ctx context.Context, rows []Row) ([]string, error) {
	turn, err := b.awaitTurn(ctx, gathering)
	if err != nil {
		return nil, err
	}
	defer turn.End()
	target, paths, row := b.gathered(), b.gatheredPaths(), Row{Name: gathering}
	if len(target.Guard.Owned) == 0 {
		// Claimed before they exist, the files are known as this batch's even if it is killed.
		if err := target.Check(paths...); err != nil {
			return nil, err
		}
		if err := b.enter(ctx, row, "", paths); err != nil {
			return nil, err
		}
	}
	if err := target.Replace(ctx, []store.Files{table(paths[0], rows), b.index(paths[1], rows)}); err != nil {
		return nil, err
	}
	row.Files = paths
	return paths, b.enter(context.WithoutCancel(ctx), row, "", nil)
}

// pageOf returns the paths, from the output folder, of a job's page and thumbnail.
func pageOf(name string) (page, thumbnail string) {
	stem := filepath.Join(pagesFolder, key(name))
	return stem + ".html", stem + ".jpg"
}

func (b Batch) listing(name string) *job.Listing {
	page, thumbnail := pageOf(name)
	return &job.Listing{
		Name: name, Index: filepath.Join(b.Out, store.ReportName),
		Page: filepath.Join(b.Out, page), Thumbnail: filepath.Join(b.Out, thumbnail),
	}
}

// index returns the page that lists rows.
func (b Batch) index(path string, rows []Row) store.Files {
	source, _ := filepath.Abs(b.Source) // only a title
	view := report.Batch{Name: filepath.Base(source)}
	for _, row := range rows {
		shown := report.Row{Name: row.Name, Finding: row.Finding, Notes: row.Notes, Error: row.Error, Score: row.Score, Seconds: row.Seconds}
		if row.Error == "" {
			shown.Page, shown.Thumbnail = pageOf(row.Name)
		}
		view.Rows = append(view.Rows, shown)
	}
	return store.File(path, func(_ context.Context, w io.Writer) error { return report.WriteBatch(w, view) })
}
