package vec_test

import (
	"testing"

	"imgsep/internal/vec"
)

func TestTableOfALineIsExact(t *testing.T) {
	table := vec.Tabulate(func(v float64) float64 { return 2 * v })
	for _, v := range []float32{0, 1.0 / (1 << 14), 0.5, 1} {
		if got := table.At(v); got != 2*v {
			t.Errorf("at %v it is %v", v, got)
		}
	}
}
