package job

import (
	"context"

	"imgsep/pipeline"
	"imgsep/pipeline/store"
)

// Separation is the job that writes the layers of its inputs into a folder.
type Separation struct {
	Codec
	Options pipeline.Options
}

// Run returns the record that it wrote. An inseparable job writes only that, and is no error.
func (s Separation) Run(ctx context.Context, task Task) (*store.Result, Outcome, error) {
	folder := store.Folder{Dir: task.Output, RecordName: store.ResultName, Inputs: task.Inputs, Guard: task.Guard}
	if err := folder.Check(); err != nil {
		return nil, Outcome{}, err
	}
	s.Read.Indexed = s.Options.Mode == pipeline.Channels
	inputs, truths, err := s.read(ctx, task)
	if err != nil {
		return nil, Outcome{}, err
	}
	result, err := pipeline.Separate(ctx, firstPages(inputs), s.Options)
	if err != nil {
		return nil, Outcome{}, err
	}
	record := &store.Result{Record: result.Record, Layers: []string{}}
	if record.Scores, err = task.score(ctx, firstPages(inputs), result.Layers, truths, pipeline.CompareOptions{}); err != nil {
		return nil, Outcome{}, err
	}
	var files []store.File
	for i, layer := range result.Layers {
		meta := inputs[0].Meta
		if result.Mode == pipeline.Page {
			meta = inputs[i].Meta
		}
		files = append(files, s.numbered("layer", i, single(layer, meta)))
		record.Layers = append(record.Layers, files[i].Name)
	}
	outcome := Outcome{Finding: record.Finding, Notes: record.Notes, Score: meanOf(record.Scores)}
	outcome.Files, err = folder.Replace(ctx, record, files)
	return record, outcome, err
}

// Do is Run without the record.
func (s Separation) Do(ctx context.Context, task Task) (Outcome, error) {
	_, outcome, err := s.Run(ctx, task)
	return outcome, err
}

// Plan says what separating inputs would take.
func (s Separation) Plan(inputs []string) (Plan, error) {
	method := unmixing
	if mode := s.Options.Mode; s.Options.Deblur || mode == pipeline.Moving || (mode == "" && len(inputs) > 2) {
		method = solving
	}
	plan, err := s.plan(inputs, method)
	plan.Extension = ""
	return plan, err
}
