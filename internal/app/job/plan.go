package job

import (
	"context"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/pipeline"
)

// Plan is what the headers of a job's inputs tell.
type Plan struct {
	// Extension is that of the output, and empty if the output is a folder.
	Extension string
	// Memory is about the most that the job holds at one time, in bytes.
	Memory int64
}

// demand is what a kind of job takes.
type demand struct {
	// kind is the first of a result's sources: one kind of job cannot make another's result again.
	kind string
	pipeline.Memory
	// results counts the images like the first input that the job makes, and depth is theirs if it differs.
	results int
	depth   raster.Depth
	// whole says that it holds them, where otherwise they stream.
	whole bool
	// deconvolves says that it may also hold a deconvolved copy of them.
	deconvolves bool
}

// memory returns the bytes that the job needs for the files of task, which have headers.
func (d demand) memory(task Task, headers []imgio.Header) int64 {
	bytes := func(h imgio.Header, depth raster.Depth) int64 {
		return int64(h.Width) * int64(h.Height) * int64(h.Pages*h.Channels) * int64(depth) / 8
	}
	first := headers[0]
	need := d.Fixed + d.PerPixel*int64(first.Width)*int64(first.Height)
	if d.whole || task.needsWhole() {
		need += int64(d.results) * bytes(first, max(d.depth, first.Depth))
	}
	if d.deconvolves {
		need += bytes(first, raster.Float32) + pipeline.DeconvolveOptions{Slices: first.Pages}.Memory(first.Width, first.Height, first.Channels)
	}
	for _, h := range headers {
		need += bytes(h, h.Depth)
	}
	return need
}

// plan returns the Plan of a job that writes one image like its first input.
func (c Codec) plan(task Task, d demand) (Plan, error) {
	headers, err := c.probe(context.Background(), task) // headers are read in no time
	if err != nil {
		return Plan{}, err
	}
	h := headers[0]
	return Plan{
		Extension: c.after(h, d.depth).options(h.Pages, raster.Shape{Channels: h.Channels, Depth: max(h.Depth, d.depth)}).Format.Extension(),
		Memory:    d.memory(task, headers) * 3 / 2, // with the decoders' buffers, and what awaits the collector
	}, nil
}
