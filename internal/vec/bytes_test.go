package vec_test

import (
	"testing"

	"imgsep/internal/vec"
)

func TestByteKernelsAgreeWithPlainLoops(t *testing.T) {
	for _, n := range []int{0, 1, 255, 2049, 70_000} {
		a, floats := make([]uint8, n), make([]float32, n)
		var sum, moment int64
		for i := range a {
			a[i] = uint8(i * i / 3)
			sum, moment = sum+int64(a[i]), moment+int64(i)*int64(a[i])
		}
		if s, m := vec.ByteMoments(a); s != sum || m != moment {
			t.Errorf("%d bytes: moments %d and %d, want %d and %d", n, s, m, sum, moment)
		}
		vec.FromBytes(floats, a, 16, 0.5)
		for i, v := range floats {
			if v != (float32(a[i])-16)/2 {
				t.Fatalf("%d became %g", a[i], v)
			}
		}
	}
}
