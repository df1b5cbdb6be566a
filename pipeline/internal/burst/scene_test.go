package burst_test

import (
	"image"
	"math"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/internal/vec"
)

// layer is light that moves as one.
type layer struct {
	planes []raster.Plane
	// The shift of a later shot, as a part of the frame, and the direction of the first such shift.
	reach, heading float64
}

// photo returns a still layer of a sample photo's light, scaled by weight.
func photo(name string, size image.Point, weight float32) layer {
	return layer{planes: testcam.Photo(name, size, raster.SRGB).Times(weight)}
}

func (l layer) moving(reach, heading float64) layer { return layer{l.planes, reach, heading} }

// within returns l, black outside area.
func (l layer) within(area image.Rectangle) layer {
	planes := make([]raster.Plane, len(l.planes))
	for c, p := range l.planes {
		planes[c] = raster.NewPlane(p.W, p.H)
		for y := area.Min.Y; y < area.Max.Y; y++ {
			copy(planes[c].Row(y)[area.Min.X:area.Max.X], p.Row(y)[area.Min.X:])
		}
	}
	return layer{planes, l.reach, l.heading}
}

// lit returns a still layer that is far above white in area, and black elsewhere.
func lit(area image.Rectangle) layer {
	planes := raster.NewPlanes(3, size.X, size.Y)
	for _, p := range planes {
		vec.Fill(p.Pix, 3)
	}
	return layer{planes: planes}.within(area)
}

// shift returns how far the layer has moved in a shot.
func (l layer) shift(shot int) (dx, dy float64) {
	if shot == 0 {
		return 0, 0
	}
	sin, cos := math.Sincos(l.heading + 2.4*float64(shot))
	distance := l.reach * float64(l.planes[0].W) * (1 - 0.1*float64(shot%3))
	return distance * cos, distance * sin
}

// in returns the layer where a shot shows it.
func (l layer) in(shot int) (planes []raster.Plane) {
	dx, dy := l.shift(shot)
	for _, p := range l.planes {
		planes = append(planes, p.Warp(raster.Mapping{H: raster.Translation(-dx, -dy)}, p.Image().Bounds(), nil))
	}
	return planes
}

// shoot returns one noisy shot of the layers.
func shoot(shot int, exposure float32, layers ...layer) *raster.Image {
	bounds := layers[0].planes[0].Image().Bounds()
	sum := raster.NewPlanes(len(layers[0].planes), bounds.Dx(), bounds.Dy())
	for _, l := range layers {
		for c, p := range l.in(shot) {
			vec.AddScaled(sum[c].Pix, exposure, p.Pix)
		}
	}
	return testcam.Camera{Curve: raster.SRGB, Noise: 0.003, Seed: uint64(shot)}.Shoot(sum)
}

func series(shots int, layers ...layer) []*raster.Image {
	images := make([]*raster.Image, shots)
	for shot := range images {
		images[shot] = shoot(shot, 1, layers...)
	}
	return images
}

// decibels returns the PSNR of got within area, after one gain and offset.
func decibels(got *raster.Image, want layer, area image.Rectangle) float64 {
	var a, b []float32
	truth := raster.FromPlanes(want.planes, raster.Uint16, raster.SRGB.Tone()).Crop(area).Planes(nil)
	for c, p := range got.Crop(area).Planes(nil) {
		a, b = append(a, p.Pix...), append(b, truth[c].Pix...)
	}
	n := float64(len(a))
	vec.AddScalar(a, a, float32(-vec.Sum(a)/n))
	vec.AddScalar(b, b, float32(-vec.Sum(b)/n))
	return -10 * math.Log10((vec.Dot(b, b)-math.Pow(vec.Dot(a, b), 2)/vec.Dot(a, a))/n)
}

var nearObject = image.Rect(100, 80, 150, 150)

// withNearObject returns scene with an object that hides another part of it in each shot.
func withNearObject(scene layer, shot int) layer {
	return withObject(scene, photo("sand", size, 0.7), shot)
}

// withObject is withNearObject for a piece of object.
func withObject(scene, object layer, shot int) layer {
	seen := layer{reach: scene.reach, heading: scene.heading}
	for c, p := range scene.planes {
		seen.planes = append(seen.planes, p.Clone())
		for y := nearObject.Min.Y; y < nearObject.Max.Y; y++ {
			copy(seen.planes[c].Row(y)[nearObject.Min.X+4*shot:], object.planes[c].Row(y)[nearObject.Min.X:nearObject.Max.X])
		}
	}
	return seen
}

// fence returns the matte of crossing wires that sag.
func fence(size image.Point) layer {
	const pitch, half = 47, 2.5
	matte := raster.NewPlane(size.X, size.Y)
	for i := range matte.Pix {
		x, y := float64(i%size.X), float64(i/size.X)
		away := func(along, across float64) float64 {
			return math.Abs(math.Remainder(across+3*math.Sin(along/37), pitch))
		}
		u, v := 0.8*x+0.6*y, 0.8*y-0.6*x
		matte.Pix[i] = float32(min(max(half-min(away(u, v), away(v, u)), 0), 1))
	}
	return layer{planes: []raster.Plane{matte.Blur(0.6, nil)}}
}

// netting returns the matte of close threads that are thinner than a pixel.
func netting(size image.Point) layer {
	matte := raster.NewPlane(size.X, size.Y)
	for i := range matte.Pix {
		x, y := float64(i%size.X), float64(i/size.X)
		away := min(math.Abs(math.Remainder(0.8*x+0.6*y, 13)), math.Abs(math.Remainder(0.8*y-0.6*x, 13)))
		matte.Pix[i] = float32(0.4 * math.Exp(-away*away))
	}
	return layer{planes: []raster.Plane{matte}}
}

// behind returns shots of scene through a matte of even light.
func behind(matte layer, light float32, shots int, scene layer) []*raster.Image {
	images := make([]*raster.Image, shots)
	for shot := range images {
		cover, seen := matte.in(shot)[0], scene.in(shot)
		for _, p := range seen {
			for i, a := range cover.Pix {
				p.Pix[i] += a * (light - p.Pix[i])
			}
		}
		images[shot] = shoot(shot, 1, layer{planes: seen})
	}
	return images
}
