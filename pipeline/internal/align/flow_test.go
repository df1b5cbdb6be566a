package align_test

import (
	"image"
	"math"
	"testing"

	"pgregory.net/rapid"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/pipeline/internal/align"
)

var viewSize = image.Pt(240, 180)

// steps are the camera's moves to the other views, as the pixels by which they shift a point at depth 1.
var steps = []image.Point{{6, 0}, {-6, 2}, {2, -6}}

func texture(name string, step image.Point, depth float64) raster.Plane {
	p := raster.Mean(testcam.Photo(name, viewSize, raster.Linear), nil)
	return p.Warp(raster.Mapping{H: raster.Translation(-depth*float64(step.X), -depth*float64(step.Y))}, p.Image().Bounds(), nil)
}

// wrongShare returns the share of area in which f is further than tolerance from step times depth.
func wrongShare(f align.Flow, area image.Rectangle, step image.Point, depth, tolerance float64) (share float64) {
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			if !(math.Hypot(float64(f.DX.At(x, y))-depth*float64(step.X), float64(f.DY.At(x, y))-depth*float64(step.Y)) < tolerance) {
				share += 1 / float64(area.Dx()*area.Dy())
			}
		}
	}
	return share
}

func track(t *testing.T, view func(step image.Point) raster.Plane) ([]raster.Plane, *align.Tracks) {
	t.Helper()
	views, guesses := []raster.Plane{view(image.Point{})}, []raster.Homography(nil)
	for _, step := range steps {
		views, guesses = append(views, view(step)), append(guesses, raster.Identity)
	}
	tracks, err := align.Track(t.Context(), views, guesses, align.Narrow)
	if err != nil {
		t.Fatal(err)
	}
	return views, tracks
}

func TestSweepFollowsANearObjectAndTheWallBehindIt(t *testing.T) {
	const far, near = 0.4, 2
	object := image.Rect(80, 60, 150, 130)
	views, tracks := track(t, func(step image.Point) raster.Plane {
		wall, own, at := texture("sumac", step, far), texture("flowers", step, near), object.Add(step.Mul(near))
		for y := at.Min.Y; y < at.Max.Y; y++ {
			copy(wall.Row(y)[at.Min.X:at.Max.X], own.Row(y)[at.Min.X:])
		}
		return wall
	})
	flows, err := tracks.Rigid(tracks.Planes(1)[0]).Sweep(t.Context(), views, align.SweepOptions{Stiffness: 2})
	if err != nil {
		t.Fatal(err)
	}
	for k, f := range flows {
		f = f.Polish(views[0], views[k+1], raster.Plane{}, 6, 2)
		if onObject, onWall := wrongShare(f, object.Inset(6), steps[k], near, 0.4), wrongShare(f, image.Rect(15, 15, 60, 165), steps[k], far, 0.4); onObject > 0.03 || onWall > 0.03 {
			t.Errorf("view %d: wrong in %.3f of the object and %.3f of the wall", k+1, onObject, onWall)
		}
	}
}

func TestPlanesFindsBothOfTwoAddedLayers(t *testing.T) {
	depths := []float64{0.4, -1.5}
	_, tracks := track(t, func(step image.Point) raster.Plane {
		return raster.Mean([]raster.Plane{texture("flowers", step, depths[0]), texture("nyc", step, depths[1])}, nil)
	})
	for _, depth := range depths {
		least := 1.0
		for _, plane := range tracks.Planes(2) {
			least = min(least, wrongShare(tracks.Surface(plane, viewSize)[1], image.Rectangle{Max: viewSize}.Inset(30), steps[1], depth, 1))
		}
		if least > 0.1 {
			t.Errorf("the best surface is wrong in %.2f of the layer at depth %v", least, depth)
		}
	}
}

func TestInverseUndoesAFlow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := func(name string, most float64) float64 { return rapid.Float64Range(-most, most).Draw(t, name) }
		h := raster.Homography{1 + small("xx", 0.05), small("xy", 0.05), small("x", 4), small("yx", 0.05), 1 + small("yy", 0.05), small("y", 4), 0, 0, 1}
		f := align.FlowOf(raster.Mapping{H: h}, 64, 48)
		if wrong := wrongShare(f.Then(f.Inverse()), image.Rect(14, 14, 50, 34), image.Point{}, 0, 0.05); wrong > 0 {
			t.Fatalf("%.3f of the pixels do not come back", wrong)
		}
	})
}
