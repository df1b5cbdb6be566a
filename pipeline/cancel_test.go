package pipeline_test

import (
	"context"
	"errors"
	"image"
	"sync/atomic"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/pipeline"
	"imgsep/samples"
)

// countdown is a context that ends when it has been asked so many times.
type countdown struct {
	context.Context //nolint:containedctx // it is a context itself
	cancel          func()
	left            atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) == 0 {
		c.cancel()
	}
	return c.Context.Err()
}

// longCalls returns a call of each method, on scenes of the given size.
func longCalls(t *testing.T, size image.Point) map[string]func(context.Context) error {
	t.Helper()
	inputs := func(s *samples.Scene, err error) []*raster.Image {
		if err != nil {
			t.Fatal(err)
		}
		return s.Inputs
	}
	separate := func(shots []*raster.Image, mode pipeline.Mode) func(context.Context) error {
		return func(ctx context.Context) error {
			return errOf(pipeline.Separate(ctx, shots, pipeline.Options{Mode: mode, Stretch: true, Crop: true}))
		}
	}
	pair, shaken := inputs(samples.Reflection(t.Context(), size)), inputs(samples.Shaken(t.Context(), size))[0]
	var stamped, many []*raster.Image
	for i := range 10 {
		stamped, many = append(stamped, inputs(samples.Stamped(t.Context(), size, i))[0]), append(many, pair[i%2])
	}
	return map[string]func(context.Context) error{
		"photo":  separate(pair, pipeline.Photo),
		"many":   separate(many, pipeline.Photo),
		"moving": separate(inputs(samples.Burst(t.Context(), size)), pipeline.Moving),
		"page":   separate(inputs(samples.Page(t.Context(), size)), pipeline.Page),
		"deblur": func(ctx context.Context) error { return errOf(pipeline.Deblur(ctx, shaken, pipeline.DeblurOptions{})) },
		"mix": func(ctx context.Context) error {
			return errOf(pipeline.Mix(ctx, pair, pipeline.MixOptions{Matrix: [][]float64{{1, 1}}, Blur: []float64{2}}))
		},
		"score": func(ctx context.Context) error {
			return errOf(pipeline.Compare(ctx, pair, pair, pipeline.CompareOptions{Shift: true}))
		},
		"overlay": func(ctx context.Context) error {
			found, err := pipeline.FindOverlay(ctx, len(stamped), func(i int) (*raster.Image, error) { return stamped[i], nil })
			if err != nil {
				return err
			}
			return errOf(pipeline.RemoveOverlay(ctx, stamped[0], found.Overlay))
		},
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestACallThatIsCancelledAtAnyPointSaysSo(t *testing.T) {
	for name, call := range longCalls(t, image.Pt(192, 192)) {
		t.Run(name, func(t *testing.T) {
			if name == "moving" {
				testcam.SkipIfShort(t)
			}
			t.Parallel()
			for asked := int64(1); ; asked = asked*3/2 + 1 {
				ctx := &countdown{}
				ctx.Context, ctx.cancel = context.WithCancel(t.Context())
				ctx.left.Store(asked)
				err := call(ctx)
				ctx.cancel()
				if ctx.left.Load() > 0 && err == nil && asked > 1 {
					return // it finished first
				}
				if !errors.Is(err, context.Canceled) {
					t.Fatalf("cancelled at check %d: got %v", asked, err)
				}
			}
		})
	}
}
