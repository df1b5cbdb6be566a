package pipeline

import (
	"context"
	"fmt"
	"slices"

	"imgsep/imgio/raster"
)

// finish sharpens and stretches the layers as opts ask, which takes them whole. A zero depth keeps theirs.
func (f *Fitted) finish(ctx context.Context, opts Options, depth raster.Depth) error {
	result, err := f.Render(ctx)
	if err != nil {
		return err
	}
	layers := slices.Clone(result.Layers)
	for j, layer := range layers {
		if opts.Deblur {
			sharp, err := Deblur(ctx, layer, DeblurOptions{})
			if err != nil {
				return fmt.Errorf("deblurring layer %d: %w", j+1, err)
			}
			layers[j], f.KernelFields = sharp.Image, append(f.KernelFields, sharp.Field)
			f.Kernels, f.Notes = append(f.Kernels, sharp.Kernel), append(f.Notes, fmt.Sprintf("Layer %d: %s", j+1, sharp.Message))
		}
		if opts.Stretch {
			layers[j] = layers[j].Stretch(depth)
		}
	}
	if f.Sources == nil {
		f.Fields[0] = raster.Whole(raster.Join(layers))
	}
	for i, source := range f.Sources {
		f.Sources[i], layers = raster.Whole(layers[:len(source.Layers)]...), layers[len(source.Layers):]
	}
	return nil
}

// Projection gathers the fields of a stack into what their previews show: each pixel of a reduced
// copy is the brightest over the fields that have the size of the first.
type Projection struct {
	first   raster.Shape
	reducer *raster.Reducer
}

// previewSide is the longer side below which a preview is not reduced further.
const previewSide = 1024

// NewProjection returns the Projection of a stack whose first field has the given shape.
func NewProjection(first raster.Shape) *Projection {
	first.Alpha = nil
	return &Projection{first, raster.NewReducer(first, max(min(max(first.Width, first.Height)/previewSide, first.Width, first.Height), 1))}
}

// Add takes the next rows of a field of the given shape.
func (p *Projection) Add(field raster.Shape, rows *raster.Image) {
	if field.Bounds() == p.first.Bounds() {
		p.reducer.Add(rows)
	}
}

// Preview returns layer j for the eye: 8 bits, and brightened to the full range.
func (p *Projection) Preview(j int) *raster.Image {
	return p.reducer.Image.Channel(j).Stretch(raster.Uint8)
}

// Preview returns layer j as the Projection of all fields shows it.
func (r *StackResult) Preview(j int) *raster.Image {
	p := NewProjection(r.Fields[0].Channel(j).Shape())
	for _, field := range r.Fields {
		p.Add(field.Shape(), field.Channel(j))
	}
	return p.Preview(0)
}
