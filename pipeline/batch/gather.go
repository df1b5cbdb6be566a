package batch

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"imgsep/pipeline/job"
	"imgsep/pipeline/report"
	"imgsep/pipeline/store"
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
	_, owned := b.lookUp(gathering)
	for _, path := range b.gatheredPaths() {
		if err := b.Guard.Allow(path, func() bool { return slices.Contains(owned, path) }); err != nil {
			return err
		}
	}
	return nil
}

// Gather writes the table and the report of rows, and returns their paths.
func (b Batch) Gather(ctx context.Context, rows []Row) ([]string, error) {
	paths := b.gatheredPaths()
	claim, err := b.newEntry(nil, paths)
	if err != nil {
		return nil, err
	}
	return paths, store.Put(ctx, store.JSON(b.entryPath(gathering), claim), table(paths[0], rows), b.index(paths[1], rows))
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
func (b Batch) index(path string, rows []Row) store.File {
	source, _ := filepath.Abs(b.Source) // only a title
	view := report.Batch{Name: filepath.Base(source)}
	for _, row := range rows {
		shown := report.Row{Name: row.Name, Finding: row.Finding, Notes: row.Notes, Error: row.Error, Score: row.Score, Seconds: row.Seconds}
		if row.Error == "" {
			shown.Page, shown.Thumbnail = pageOf(row.Name)
		}
		view.Rows = append(view.Rows, shown)
	}
	return store.File{Name: path, Write: func(_ context.Context, w io.Writer) error { return report.WriteBatch(w, view) }}
}
