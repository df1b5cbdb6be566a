package unmix

import (
	"fmt"
	"image"
	"math"
	"slices"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/method"
)

// stack is fields that share one mixing. A field is one view of a specimen, such as a z-slice:
// a grey image for each channel, all of one size.
type stack struct {
	fields [][]*raster.Image
	// stained says that the channels are the red, green and blue of light that passed through stains.
	stained bool
	// sampled says that each field is a window that was chosen from a larger one.
	sampled bool
	// labels names each channel of the input, and kept lists those that the fields hold.
	labels []string
	kept   []int
}

// leastLight is the share of white that stands in for black, whose density is infinite.
const leastLight = 0.5 / 255

// opaque is the optical density from which too little light is left to show a colour.
const opaque = 1.7

func (s stack) channels() int { return len(s.fields[0]) }

func (s stack) label(c int) string { return s.labels[s.kept[c]] }

// white returns the value, as read, that stands for 1: a unit of density, or the largest white of the files.
func (s stack) white() float32 {
	if s.stained {
		return 1
	}
	return slices.Max(each(slices.Concat(s.fields...), func(m *raster.Image) float32 { return m.White }))
}

// full returns the value, as read, from which channel c is at the limit of its files.
func (s stack) full(c int) float32 {
	m := s.fields[0][c]
	switch {
	case s.stained:
		return opaque
	case m.Depth == raster.Float32:
		return unlimited
	}
	return m.White - 0.5
}

// read fills dst with m from the corner at, made linear.
func (s stack) read(dst raster.Plane, m *raster.Image, at image.Point) {
	m.Read(dst, 0, at, nil)
	s.linearise(dst.Pix, m)
}

// linearise turns values of m, from 0 to 1, into what mixes linearly, in place: stored values, or a slide's optical density
// -log₁₀ v (Ruifrok and Johnston, "Quantification of histochemical staining by color deconvolution", 2001).
func (s stack) linearise(values []float32, m *raster.Image) []float32 {
	if !s.stained {
		vec.Scale(values, values, m.White)
		return values
	}
	vec.Clamp(values, values, leastLight, math.MaxFloat32)
	vec.Log(values, values)
	vec.Scale(values, values, -1/math.Ln10)
	return values
}

// newStack takes the channels out of each field's images, but for those that the request leaves out.
func newStack(request method.Request, stained bool) (stack, error) {
	s := stack{stained: stained, sampled: request.Streamed != nil}
	for f, inputs := range request.Fields {
		field, err := channelsOf(inputs, f)
		if err != nil {
			return s, err
		}
		if f == 0 {
			s.labels = channelLabels(request.ChannelNames, len(field))
			if s.kept, err = keptChannels(s.labels, request.Skip); err != nil {
				return s, &method.FieldError{Reason: err.Error()}
			}
		}
		switch n := len(s.kept); {
		case len(field) != len(s.labels):
			return s, &method.FieldError{Field: f, Reason: fmt.Sprintf("has %d channels, and the first has %d", len(field), len(s.labels))}
		case n < min(len(field), 2):
			return s, &method.FieldError{Reason: "has fewer than two channels beside those that are left out"}
		case stained && n != 3:
			return s, &method.FieldError{Field: f, Reason: "is not an RGB image, which mode stain needs"}
		case n == 1:
			return s, &method.FieldError{Field: f, Reason: "has only one channel: give a stack, or one grey image for each channel"}
		case n > MaxChannels:
			return s, &method.FieldError{Field: f, Input: len(inputs) - 1, Reason: fmt.Sprintf("makes %d channels, and the most is %d: leave some out with --skip-channels", n, MaxChannels)}
		}
		s.fields = append(s.fields, pick(field, s.kept))
	}
	return s, nil
}

// channelsOf returns the channels of field f: those of a lone image, or else one from each image.
func channelsOf(inputs []*raster.Image, f int) ([]*raster.Image, error) {
	var field []*raster.Image
	for i, m := range inputs {
		if first := inputs[0]; m.Bounds() != first.Bounds() {
			return nil, &method.FieldError{Field: f, Input: i, Reason: fmt.Sprintf("is %d x %d, and the first channel is %d x %d: all must have one size", m.Width, m.Height, first.Width, first.Height)}
		}
		if len(inputs) == 1 {
			return m.Split(), nil
		}
		channel := untint(m)
		if channel == nil {
			return nil, &method.FieldError{Field: f, Input: i, Reason: "holds more than one channel: give it alone, or one grey image for each channel"}
		}
		field = append(field, channel)
	}
	return field, nil
}

// checkNoneEmpty refuses a channel that has one value throughout. Each field came from so many inputs.
func (s stack) checkNoneEmpty(inputs int) error {
	for c := range s.fields[0] {
		if slices.ContainsFunc(s.fields, func(field []*raster.Image) bool { return !isFlat(field[c]) }) {
			continue
		}
		if inputs > 1 {
			return &method.FieldError{Input: s.kept[c], Reason: "is an empty channel, with one value throughout: leave it out"}
		}
		return &method.FieldError{Reason: fmt.Sprintf("has an empty channel: channel %d has one value throughout; leave it out with --skip-channels %[1]d", s.kept[c]+1)}
	}
	return nil
}
