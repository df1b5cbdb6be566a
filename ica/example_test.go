package ica_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"imgsep/ica"
)

// Two microphones each hear a voice and a buzzer. FastICA gives back one of each.
func Example_cocktailParty() {
	const rate = 8000
	sounds := mat.NewDense(2, 2*rate, nil)
	for i := range 2 * rate {
		t := float64(i) / rate
		syllables := math.Pow(math.Sin(2*math.Pi*1.5*t), 4)
		sounds.Set(0, i, 3*syllables*(math.Sin(2*math.Pi*181*t)+0.5*math.Sin(2*math.Pi*543*t)))
		sounds.Set(1, i, 2*math.Mod(97*t, 1)-1)
	}
	var heard mat.Dense
	heard.Mul(mat.NewDense(2, 2, []float64{0.6, 0.9, 0.4, 1.2}), sounds)

	result, err := ica.FastICA(context.Background(), &heard, ica.Options{})
	if err != nil {
		log.Fatal(err)
	}
	found := result.Sources(&heard)
	for i, name := range []string{"voice", "buzzer"} {
		fmt.Printf("likeness to the %s: microphone %.2f, source %.2f\n", name,
			stat.Correlation(heard.RawRowView(i), sounds.RawRowView(i), nil),
			stat.Correlation(found.RawRowView(i), sounds.RawRowView(i), nil))
	}
	fmt.Println("converged:", result.Convergence.Converged)
	// Output:
	// likeness to the voice: microphone 0.82, source 1.00
	// likeness to the buzzer: microphone 0.81, source 1.00
	// converged: true
}

// Three sensors that see two sources have rank 2.
func ExampleWhiten() {
	x := mat.NewDense(3, 4, []float64{
		1, -1, 1, -1,
		1, 1, -1, -1,
		2, 0, 0, -2,
	})
	whitening, err := ica.Whiten(context.Background(), x, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("rank %d, variances %.1f\n", whitening.Rank, whitening.Variances)
	// Output: rank 2, variances [3.0 1.0 0.0]
}

// Whitening removes correlation, but only the rotation removes dependence.
func ExampleMultiInformation() {
	random := rand.New(rand.NewPCG(1, 2))
	x := mat.NewDense(2, 3000, nil)
	for i := range 3000 {
		a, b := random.Float64(), random.Float64()
		x.SetCol(i, []float64{a + 0.5*b, 0.5*a + b})
	}
	result, err := ica.FastICA(context.Background(), x, ica.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("observed %.1f nats\n", ica.MultiInformation(x))
	fmt.Printf("whitened %.1f nats\n", ica.MultiInformation(result.Whitening.Apply(x)))
	fmt.Printf("rotated  %.1f nats\n", math.Abs(ica.MultiInformation(result.Sources(x))))
	// Output:
	// observed 0.8 nats
	// whitened 0.3 nats
	// rotated  0.0 nats
}
