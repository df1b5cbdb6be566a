package deblur

import (
	"image"
	"math"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

func TestAChartShowsEachKernelAtItsPlace(t *testing.T) {
	if chart := field(nil).chart(image.Rect(0, 0, 90, 60)); chart.Pix != nil {
		t.Error("a uniform blur has a chart")
	}
	for _, c := range []struct{ length, cell, shown int }{{21, 23, 21}, {301, 61, 61}} {
		chart := field(func(p image.Point) raster.Plane {
			if p.X < 600 || p.Y < 400 {
				return delta()
			}
			return must(Motion(float64(c.length), 0))
		}).chart(image.Rect(0, 0, 1200, 800))
		if chart.W != 12*c.cell || chart.H != 8*c.cell {
			t.Fatalf("a streak of %d gives a chart of %dx%d", c.length, chart.W, chart.H)
		}
		for i, area := range raster.Tiles(image.Rect(0, 0, chart.W, chart.H), c.cell, c.cell) {
			want, mark := 1, raster.NewPlane(c.cell, c.cell)
			if i%12 >= 6 && i/12 >= 4 {
				want = c.shown
			}
			chart.Read(mark, area.Min)
			if box := support(mark); box.Size() != image.Pt(want, 1) || !middle(mark).In(box) || math.Abs(float64(vec.Max(mark.Pix))-1) > 1e-5 {
				t.Fatalf("mark %d of a streak of %d covers %v", i, c.length, box)
			}
		}
	}
}
