package fft

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func noise(n int) []float32 {
	random, a := rand.New(rand.NewPCG(1, uint64(n))), make([]float32, n)
	for i := range a {
		a[i] = random.Float32() - 0.5
	}
	return a
}

var sizes = [][2]int{{16, 16}, {32, 48}, {48, 80}, {80, 16}, {64, 160}, {192, 128}, {320, 96}}

func TestSize(t *testing.T) {
	for n, want := range map[int]int{0: 16, 16: 16, 17: 32, 33: 48, 65: 80, 257: 320, 321: 384, 385: 512} {
		if got := Size(n); got != want {
			t.Errorf("Size(%d) = %d, want %d", n, got, want)
		}
	}
}

func TestForwardIsTheFourierSum(t *testing.T) {
	for _, size := range sizes {
		w, h := size[0], size[1]
		plan, src := NewPlan(w, h), noise(w*h)
		s := plan.NewSpectrum()
		plan.Forward(s, src)
		for _, k := range [][2]int{{0, 0}, {1, 0}, {w - 3, 5}, {w / 2, h / 2}, {w/3 + 1, h/2 - 1}} {
			var re, im float64
			for i, v := range src {
				sin, cos := math.Sincos(-2 * math.Pi * (float64(k[0]*(i%w))/float64(w) + float64(k[1]*(i/w))/float64(h)))
				re, im = re+cos*float64(v), im+sin*float64(v)
			}
			bin := (k[1]/lanes*w+k[0])*lanes + k[1]%lanes
			if !(math.Hypot(float64(s.Re[bin])-re, float64(s.Im[bin])-im) < 1e-3) {
				t.Errorf("%v at %v: got %v%+vi, want %v%+vi", size, k, s.Re[bin], s.Im[bin], re, im)
			}
		}
	}
}

func TestTransformsNearTheFirstColumnMatchWholeOnes(t *testing.T) {
	for _, size := range sizes {
		for _, reach := range []int{0, 7, 8, 15, 16, 17, 40} {
			w, h := size[0], size[1]
			plan, src, back := NewPlan(w, h), noise(w*h), make([]float32, w*h)
			far := func(i int) bool { return min(i%w, w-i%w) > reach }
			whole, near := plan.NewSpectrum(), plan.NewSpectrum()
			plan.Forward(whole, src)
			plan.InverseNear(back, whole, reach)
			for i, v := range src {
				if far(i) {
					src[i] = 0
				} else if !(math.Abs(float64(back[i]-v)) < 1e-5) {
					t.Fatalf("%v, reach %d: sample %d is %v, want %v", size, reach, i, back[i], v)
				}
			}
			plan.ForwardNear(near, src, reach)
			if plan.Forward(whole, src); !slices.Equal(near.Re, whole.Re) || !slices.Equal(near.Im, whole.Im) {
				t.Errorf("%v, reach %d: the spectra differ", size, reach)
			}
		}
	}
}

func TestFilteringMatchesDirectConvolution(t *testing.T) {
	for _, size := range sizes {
		w, h := size[0], size[1]
		plan, src, got := NewPlan(w, h), noise(w*h), make([]float32, w*h)
		shift, s := plan.NewSpectrum(), plan.NewSpectrum()
		got[2*w+3] = 1
		plan.Forward(shift, got)
		plan.Forward(s, src)
		mean := func(f float64) float64 { return math.Cos(2 * math.Pi * f) } // of the two neighbours
		across, down := plan.Separable(mean, mean)
		s.MulConj(s, shift)
		s.Filter(s, across)
		s.Filter(s, down)
		plan.Inverse(got, s)
		for i, v := range got {
			at := func(dx, dy int) float32 { return src[(i/w+dy)%h*w+(i%w+dx)%w] }
			if want := (at(2, 1) + at(4, 1) + at(2, 3) + at(4, 3)) / 4; !(math.Abs(float64(v-want)) < 1e-5) {
				t.Fatalf("%v at %d: got %v, want %v", size, i, v, want)
			}
		}
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	for _, n := range []int{64, 256, 320, 384, 512, 640, 768, 1024} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			plan, image := NewPlan(n, n), noise(n*n)
			s := plan.NewSpectrum()
			b.SetBytes(int64(4 * n * n))
			for b.Loop() {
				plan.Forward(s, image)
				plan.Inverse(image, s)
			}
		})
	}
}

func TestParsevalWeighsBinsAsPixels(t *testing.T) {
	plan := NewPlan(48, 80)
	pixels, s, power := make([]float32, plan.W*plan.H), plan.NewSpectrum(), make([]float32, plan.Bins())
	var got, want float64
	for i := range pixels {
		pixels[i] = float32(i * i % 17)
		want += float64(pixels[i] * pixels[i])
	}
	plan.Forward(s, pixels)
	s.Power(power)
	for i, weight := range plan.Parseval() {
		got += float64(weight * power[i])
	}
	if math.Abs(got/want-1) > 1e-5 {
		t.Errorf("the bins hold %v, and the pixels %v", got, want)
	}
}
