package unmix

import (
	"math"
	"slices"
	"strings"
	"testing"

	"imgsep/imgio/raster"
	"imgsep/internal/testcam"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/method"
)

var (
	glass = [3]float64{0.95, 0.94, 0.92}
	// A laboratory's own colours, each several degrees from the usual one.
	ourH, ourE, ourDAB = colour{0.85, 1, 0.5}, colour{0.15, 1, 0.55}, colour{0.45, 0.7, 1}
)

func (s phantom) stained(colours ...colour) stack {
	field, _ := s.slide(rows(asColumns(colours)), glass)
	return stack{fields: [][]*raster.Image{field}, stained: true}
}

// stroke draws a band of ink across a slide.
func stroke(s stack, ink colour) stack { return band(s, ink, 32) }

// band is a stroke that ends so far from its middle.
func band(s stack, ink colour, half float64) stack {
	for c, m := range s.fields[0] {
		for p := range m.U8 {
			cover := min(max((half-math.Abs(float64(p/m.Width)-float64(p%m.Width)/4-90))/8, 0), 1)
			m.U8[p] = uint8(float64(m.U8[p])*math.Pow(10, -cover*ink[c]) + 0.5)
		}
	}
	return s
}

// loop draws a ring of ink, so many pixels wide.
func loop(s stack, ink colour, width float64) stack {
	for c, m := range s.fields[0] {
		for p := range m.U8 {
			off := math.Abs(math.Hypot(float64(p%m.Width-m.Width/2), float64(p/m.Width-m.Height/2)) - 0.35*float64(m.Width))
			m.U8[p] = uint8(float64(m.U8[p])*math.Pow(10, -min(max(width/2+0.5-off, 0), 1)*ink[c]) + 0.5)
		}
	}
	return s
}

func TestThinPenIsLeftOutOfTheFit(t *testing.T) {
	s := newPhantom(42, 256)
	// Both lie in the plane of the stains, so only their shape tells them from tissue.
	for _, ink := range []colour{{0.8, 0.6, 0.2}, {0, 0.8, 0.45}} {
		slide := loop(s.stained(ourH, ourE), ink, 8)
		m, err := newSample(t.Context(), slide)
		if err != nil {
			t.Fatal(err)
		}
		missed := 0
		for degrees := range 360 {
			if sin, cos := math.Sincos(float64(degrees) * degree); m.invalid[0].At(int(128+89.6*cos), int(128+89.6*sin)) == 0 {
				missed++
			}
		}
		if marked := vec.Sum(m.invalid[0].Pix) / (256 * 256); missed > 18 || marked > 0.6 {
			t.Errorf("%v: %d degrees of the ring were missed, and %.2f of the slide is marked", ink, missed, marked)
		}
		result := separate(t, slide, method.Request{})
		if off := max(method.Angle(column(result.Mixing, 0), ourH), method.Angle(column(result.Mixing, 1), ourE)) / degree; off > 3 {
			t.Errorf("%v moves a colour by %.1f degrees", ink, off)
		}
	}
}

// drawn returns the slide whose amounts of two stains at each pixel are given.
func (s phantom) drawn(colours []colour, amounts func(p int) (first, second float32)) stack {
	light := raster.NewPlanes(3, s.side, s.side)
	for p := range s.side * s.side {
		first, second := amounts(p)
		for c, plane := range light {
			plane.Pix[p] = float32(glass[c] * math.Pow(10, -float64(first)*colours[0][c]-float64(second)*colours[1][c]))
		}
	}
	return stack{fields: [][]*raster.Image{testcam.Camera{Noise: 1.0 / 255, Seed: s.Uint64()}.Shoot(light).Split()}, stained: true}
}

func TestEosinStaysPinkInDenseTissue(t *testing.T) {
	s := newPhantom(43, 256)
	nuclei, cytoplasm, ribosomes := s.blobs(3, 0.3), s.blobs(2, 0.9), s.blobs(1.5, 1)
	// The cytoplasm takes up haematoxylin too, by an amount that varies.
	result := separate(t, s.drawn([]colour{ourH, ourE}, func(p int) (float32, float32) {
		if p < 16*s.side {
			return 0, 0
		}
		e := 0.5 + 0.4*cytoplasm.Pix[p]
		return 0.6*nuclei.Pix[p] + e*(0.4+0.25*ribosomes.Pix[p]), e
	}), method.Request{})
	if off := method.Angle(column(result.Mixing, 1), ourE) / degree; off > 5 || !slices.Equal(result.Names, []string{"haematoxylin", "eosin"}) {
		t.Errorf("got %q, and eosin is %.1f degrees off", result.Names, off)
	}
}

func TestAStripOfTissueIsNoStroke(t *testing.T) {
	s := newPhantom(44, 256)
	nuclei, cytoplasm := s.blobs(1.5, 0.5), s.blobs(1.5, 0.7)
	result := separate(t, s.drawn([]colour{ourH, ourE}, func(p int) (float32, float32) {
		if abs(p/s.side-p%s.side/5-100) > 12 {
			return 0, 0
		}
		return 0.1 + 1.2*nuclei.Pix[p], 0.3 + 0.8*cytoplasm.Pix[p]
	}), method.Request{})
	if result.Finding != separated {
		t.Errorf("got %+v", result.Finding)
	}
}

func TestStainsAreNamedAndKeepTheirColours(t *testing.T) {
	s := newPhantom(40, 256)
	for name, c := range map[string]struct {
		slide   stack
		asked   []string
		names   []string
		colours []colour
	}{
		"H&E":       {s.stained(ourE, ourH), nil, []string{"haematoxylin", "eosin"}, []colour{ourH, ourE}},
		"H-DAB":     {s.stained(ourDAB, ourH), nil, []string{"haematoxylin", "DAB"}, []colour{ourH, ourDAB}},
		"green pen": {stroke(s.stained(ourH, ourE), colour{0.9, 0.35, 0.4}), nil, []string{"haematoxylin", "eosin"}, []colour{ourH, ourE}},
		"black pen": {stroke(s.stained(ourH, ourE), colour{0.7, 0.7, 0.7}), nil, []string{"haematoxylin", "eosin"}, []colour{ourH, ourE}},
		"negative":  {s.stained(colour{1, 0.75, 0.3}), nil, []string{"haematoxylin", "DAB"}, []colour{{1, 0.75, 0.3}, dab.usual}},
		"trichrome": {s.stained(colour{1, 0.6, 0.05}, colour{0.05, 1, 1}), nil, []string{"aniline blue", "fuchsin"}, []colour{{1, 0.6, 0.05}, {0.05, 1, 1}}},
		"unknown":   {s.stained(colour{1, 0.1, 0.6}, colour{0.05, 0.1, 1}), nil, []string{"stain 1", "stain 2"}, []colour{{1, 0.1, 0.6}, {0.05, 0.1, 1}}},
		"asked for": {s.stained(ourH, ourDAB), []string{"aec", "Hematoxylin"}, []string{"AEC", "haematoxylin"}, []colour{ourDAB, ourH}},
	} {
		result := separate(t, c.slide, method.Request{Stains: c.asked})
		if !slices.Equal(result.Names, c.names) || result.Finding != separated {
			t.Errorf("%s: got %q, %+v", name, result.Names, result.Finding)
			continue
		}
		for j, want := range c.colours {
			if off := method.Angle(column(result.Mixing, j), want) / degree; off > 3 {
				t.Errorf("%s: %s is %.1f degrees off", name, c.names[j], off)
			}
		}
	}
}

func TestBareGlassHasNoTissue(t *testing.T) {
	s := newPhantom(41, 256)
	white := raster.New(s.side, s.side, 3, raster.Uint8)
	for p := range white.U8 {
		white.U8[p] = 255
	}
	for name, slide := range map[string]stack{
		"white": {fields: [][]*raster.Image{white.Split()}, stained: true},
		"noise": s.stained(colour{0, 0, 0}),
		"dirt":  s.stained(colour{0.3, 0.3, 0.3}),
		"thin":  band(s.stained(colour{0, 0, 0}), colour{0.9, 0.35, 0.4}, 9),
		"loop":  loop(s.stained(colour{0, 0, 0}), colour{0.8, 0.55, 0.12}, 4),
		"pen":   stroke(s.stained(colour{0, 0, 0}), colour{0.9, 0.35, 0.4}),
	} {
		if got := separate(t, slide, method.Request{}); got.Verdict != method.Inseparable || !strings.Contains(got.Reason, "no tissue") {
			t.Errorf("%s: got %+v", name, got.Finding)
		}
	}
}
