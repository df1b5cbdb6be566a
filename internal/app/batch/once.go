package batch

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"imgsep/internal/app/job"
	"imgsep/internal/app/store"
)

// preparation is the ledger's name for the step that comes before the jobs. No job has it.
const preparation = "/preparation"

// Step writes one file from the inputs of all jobs, and returns those that it drew on.
type Step func(ctx context.Context, task job.Task) (outcome job.Outcome, used []string, err error)

// Once does a step that the jobs depend on, and that writes output. It resumes an earlier run's
// while the inputs that it drew on are unchanged, so that adding a photo does not undo every job.
func (b Batch) Once(ctx context.Context, jobs []Job, output string, step Step) (Row, error) {
	if _, err := os.Stat(b.Out); err != nil {
		defer os.Remove(b.Out) // these succeed only on folders that were made for nothing
		defer os.Remove(filepath.Join(b.Out, ledgerFolder))
	}
	turn, err := b.awaitTurn(ctx, preparation)
	if err != nil {
		return Row{}, err
	}
	defer turn.End()
	task := job.Task{Output: output, Guard: b.Guard}
	earlier := b.lookUp(preparation)
	row := Row{Name: preparation}
	for _, j := range jobs {
		task.Inputs = append(task.Inputs, j.Inputs...)
		for _, input := range j.Inputs {
			if slices.Contains(earlier.Inputs, escape(store.Relative(b.Source, input))) {
				row.Inputs = append(row.Inputs, input)
			}
		}
	}
	if row = b.recall(ctx, row.Job); row.Resumed {
		return row, nil
	}
	if task.Guard.Owned, err = b.reopen(ctx, preparation); err != nil {
		return row, err
	}
	if row.Outcome, row.Inputs, err = step(ctx, task); err != nil || len(row.Files) == 0 {
		return row, err
	}
	fingerprint, err := b.fingerprint(ctx, row.Job)
	if err != nil {
		return row, err
	}
	return row, b.enter(ctx, row, fingerprint, nil)
}
