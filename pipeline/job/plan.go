package job

import "imgsep/imgio"

// Plan is what the headers of a job's inputs tell.
type Plan struct {
	// Extension is that of the output, and empty if the output is a folder.
	Extension string
	// Memory is about the most that the job holds at one time, in bytes.
	Memory int64
}

// appetite is the memory that a method needs beyond its files' pixels.
type appetite struct {
	fixed, perPixel int64
}

// plan returns the Plan of a job that writes one image like its first input.
func (c Codec) plan(inputs []string, method appetite) (Plan, error) {
	// A sample is held as it was read, as the decoder had it, and as the result.
	const copies = 3
	plan := Plan{Memory: method.fixed}
	for i, input := range inputs {
		h, err := imgio.Probe(input, c.Read)
		if err != nil {
			return Plan{}, err
		}
		if i == 0 {
			plan.Extension = c.options(h.Pages, h.Channels, h.Depth).Format.Extension()
		}
		pixels := int64(h.Width) * int64(h.Height)
		plan.Memory += pixels * (copies*int64(h.Pages*h.Channels)*int64(h.Depth)/8 + method.perPixel)
	}
	return plan, nil
}

// What the methods were seen to need, rounded up.
var (
	unmixing   = appetite{fixed: 60e6, perPixel: 6}
	solving    = appetite{fixed: 150e6, perPixel: 24} // deblurring, and shots that move
	unblending = appetite{fixed: 20e6, perPixel: 3}
)
