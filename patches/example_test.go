package patches_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"imgsep/ica"
	"imgsep/imgio/raster"
	"imgsep/patches"
)

// The patches of two mixed images give the mixing: the second holds 0.3 as much of one layer as the first.
func Example() {
	random := rand.New(rand.NewPCG(1, 2))
	first, second := raster.NewPlane(512, 512), raster.NewPlane(512, 512)
	for i := range first.Pix {
		scene, reflection := float32(random.ExpFloat64()), float32(random.ExpFloat64())
		first.Pix[i], second.Pix[i] = scene+reflection, scene+0.3*reflection
	}
	scales := patches.Cut([]*raster.Image{first.Image(), second.Image()}, patches.Options{}, nil)
	values, count := patches.Observations(scales[:1], 0)
	found, err := ica.FastICA(context.Background(), mat.NewDense(2, count, values), ica.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for layer := range 2 {
		fmt.Printf("%.1f\n", found.Mixing.At(1, layer)/found.Mixing.At(0, layer))
	}
	// Output:
	// 1.0
	// 0.3
}

// Without its detail, an image is its means.
func ExampleSplit() {
	pyramid := patches.Split(raster.Plane{W: 2, H: 2, Pix: []float32{1, 3, 3, 1}}, 1, nil)
	fmt.Println(pyramid.Detail[0].Pix)
	clear(pyramid.Detail[0].Pix)
	fmt.Println(pyramid.Merge(nil).Pix)
	// Output:
	// [-1 1 1 -1]
	// [2 2 2 2]
}
