package batch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"imgsep/pipeline/store"
)

// SummaryName is the name of the table of jobs in the output folder.
const SummaryName = "summary.csv"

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
	return paths, store.Put(ctx, store.JSON(b.entryPath(gathering), claim), table(paths[0], rows))
}
