package raster

import (
	"math"
	"sync"

	"imgsep/internal/vec"
)

// Curve maps encoded values to light, both 0..1: ((v+Offset)/(1+Offset))^Gamma,
// with the straight toe of sRGB and BT.709 where Offset is positive.
type Curve struct {
	Gamma  float64 `json:"gamma"`
	Offset float64 `json:"offset"`
}

// The usual curves.
var (
	Linear = Curve{Gamma: 1}
	SRGB   = Curve{Gamma: 2.4, Offset: 0.055}
)

// toe returns where the straight part ends, as an encoded value and as light.
func (c Curve) toe() (v, light float64) {
	if c.Offset <= 0 || c.Gamma <= 1 {
		return 0, 0
	}
	v = min(c.Offset/(c.Gamma-1), 1) // where the tangent passes through zero
	return v, math.Pow((v+c.Offset)/(1+c.Offset), c.Gamma)
}

// Decode returns the light that v encodes. Negative values mirror positive ones.
func (c Curve) Decode(v float64) float64 {
	if end, light := c.toe(); math.Abs(v) < end {
		return v * light / end
	}
	return math.Copysign(math.Pow((math.Abs(v)+c.Offset)/(1+c.Offset), c.Gamma), v)
}

// Encode is the inverse of Decode.
func (c Curve) Encode(light float64) float64 {
	if v, end := c.toe(); math.Abs(light) < end {
		return light * v / end
	}
	return math.Copysign(math.Pow(math.Abs(light), 1/c.Gamma)*(1+c.Offset)-c.Offset, light)
}

// byteSteps is fine enough that a step moves an 8-bit value by under 0.04.
const byteSteps = 1 << 14

// Tone is a Curve as tables, for whole rows. A nil Tone is the linear one.
// The encoding tables are indexed by the square root of light, which keeps shadows exact.
type Tone struct {
	curve      Curve
	byteLight  [256]float32
	decoding   func() *vec.Table
	encoding   func() *vec.Table
	lightBytes func() *[byteSteps]uint8
}

// Tone returns the tables of c, which are filled on first use; for Linear it returns nil.
func (c Curve) Tone() *Tone {
	if c.Gamma == 1 {
		return nil
	}
	t := &Tone{curve: c}
	for i := range t.byteLight {
		t.byteLight[i] = float32(c.Decode(float64(i) / 255))
	}
	t.decoding = sync.OnceValue(func() *vec.Table { return vec.Tabulate(c.Decode) })
	t.encoding = sync.OnceValue(func() *vec.Table {
		return vec.Tabulate(func(root float64) float64 { return c.Encode(root * root) })
	})
	t.lightBytes = sync.OnceValue(func() *[byteSteps]uint8 {
		var table [byteSteps]uint8
		for code := range 255 {
			from := int(math.Ceil(math.Sqrt(c.Decode((float64(code)+0.5)/255)) * (byteSteps - 1)))
			to := int(math.Ceil(math.Sqrt(c.Decode((float64(code)+1.5)/255)) * (byteSteps - 1)))
			for i := from; i < min(to, byteSteps); i++ {
				table[i] = uint8(code + 1)
			}
		}
		return &table
	})
	return t
}

// Decode turns encoded values into light, in place.
func (t *Tone) Decode(row []float32) {
	if t == nil {
		return
	}
	table := t.decoding()
	for i, v := range row {
		if v >= 0 && v <= 1 {
			row[i] = table.At(v)
		} else {
			row[i] = float32(t.curve.Decode(float64(v)))
		}
	}
}

// Encode turns light into encoded values, in place.
func (t *Tone) Encode(row []float32) {
	if t == nil {
		return
	}
	table := t.encoding()
	for i, v := range row {
		if v >= 0 && v <= 1 {
			row[i] = table.At(float32(math.Sqrt(float64(v))))
		} else {
			row[i] = float32(t.curve.Encode(float64(v)))
		}
	}
}

var byteValues = func() (table [256]float32) {
	for i := range table {
		table[i] = float32(i) / 255
	}
	return table
}()

func (t *Tone) fromBytes() *[256]float32 {
	if t == nil {
		return &byteValues
	}
	return &t.byteLight
}

// toBytes encodes light as 8-bit values, and overwrites it.
func (t *Tone) toBytes(dst []uint8, light []float32) {
	if t == nil {
		vec.ToBytes(dst, light, 255)
		return
	}
	table := t.lightBytes()
	vec.Clamp(light, light, 0, 1)
	vec.Sqrt(light, light)
	var index [512]int32
	for len(light) > 0 {
		n := min(len(light), len(index))
		vec.ToIndex(index[:n], light, byteSteps-1, byteSteps-1)
		out := dst[:n]
		for i, at := range index[:n] {
			out[i] = table[at&(byteSteps-1)]
		}
		dst, light = dst[n:], light[n:]
	}
}
