package burst

import (
	"image"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/pipeline/internal/align"
)

func TestWhatANearObjectHidesIsUnseen(t *testing.T) {
	const w, h, step = 64, 32, 8
	object, flow := image.Rect(20, 0, 36, h), align.Still(w, h)
	shot := func(shift int) frame {
		light := raster.NewPlane(w, h)
		for i := range light.Pix {
			if light.Pix[i] = 0.1; image.Pt(i%w-shift, i/w).In(object) {
				light.Pix[i] = 0.6
			}
		}
		return frame{picture{light}, filled(w, h, 1), filled(w, h, 1)}
	}
	for i := range flow.DX.Pix {
		if image.Pt(i%w, i/w).In(object) {
			flow.DX.Pix[i] = step
		}
	}
	seen := stack{shot(0), shot(step)}.registered(motion{flow}).unoccluded(motion{flow})[1].seen
	for x, want := range map[int]float32{10: 1, 24: 1, 30: 1, object.Max.X + step/2: 0, 52: 1} {
		if got := seen.At(x, h/2); got != want {
			t.Errorf("column %d is seen by %v, want %v", x, got, want)
		}
	}
}
