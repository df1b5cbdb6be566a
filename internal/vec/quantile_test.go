package vec_test

import (
	"testing"

	"imgsep/internal/vec"
)

func TestQuantile(t *testing.T) {
	for share, want := range map[float64]float32{0: 1, 0.2: 2, 0.5: 3, 1: 5} {
		if got := vec.Quantile([]float32{5, 3, 1, 4, 2}, share); got != want {
			t.Errorf("share %v gives %v, want %v", share, got, want)
		}
	}
}
