package batch

import (
	"context"
	"slices"

	"imgsep/pipeline/job"
	"imgsep/pipeline/store"
)

// preparation is the ledger's name for the step that comes before the jobs. No job has it.
const preparation = "/preparation"

// Step writes one file from the inputs of all jobs, and returns those that it drew on.
type Step func(ctx context.Context, task job.Task) (outcome job.Outcome, used []string, err error)

// Once does a step that the jobs depend on, and that writes output. It resumes an earlier run's
// while the inputs that it drew on are unchanged, so that adding a photo does not undo every job.
func (b Batch) Once(ctx context.Context, jobs []Job, output string, step Step) (Row, error) {
	task := job.Task{Output: output, Guard: b.Guard}
	earlier, _ := b.lookUp(preparation)
	row := Row{Job: Job{Name: preparation}}
	for _, j := range jobs {
		task.Inputs = append(task.Inputs, j.Inputs...)
		for _, input := range j.Inputs {
			if slices.Contains(earlier.Inputs, store.Relative(b.Source, input)) {
				row.Inputs = append(row.Inputs, input)
			}
		}
	}
	if row = b.recall(row.Job); row.Resumed {
		return row, nil
	}
	var err error
	if task.Guard.Owned, err = b.reopen(ctx, preparation); err != nil {
		return row, err
	}
	if row.Outcome, row.Inputs, err = step(ctx, task); err != nil || len(row.Files) == 0 {
		return row, err
	}
	fingerprint, err := b.fingerprint(row.Job)
	if err != nil {
		return row, err
	}
	return row, b.enter(ctx, row, fingerprint)
}
