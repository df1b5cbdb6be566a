package vec_test

import (
	"testing"

	"imgsep/internal/vec"
)

func TestPlusScaledPair(t *testing.T) {
	ramp, got := make([]float32, 21), make([]float32, 19)
	for i := range ramp {
		ramp[i] = float32(i)
	}
	vec.PlusScaledPair(got, ramp[1:], 2, ramp, ramp[2:])
	for i, v := range got {
		if want := float32(5 * (i + 1)); v != want {
			t.Errorf("value %d is %v, want %v", i, v, want)
		}
	}
}
