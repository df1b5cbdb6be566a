package colour

import (
	"encoding/binary"
	"math"
	"slices"
)

// The primaries that phones and cameras name by a code of ITU-T H.273, adapted to D50.
var codedPrimaries = map[int]struct {
	name string
	xyz  [3]triple
}{
	9:  {"BT.2020", [3]triple{{0.67348, 0.27904, -0.00193}, {0.16566, 0.67534, 0.02998}, {0.12505, 0.04562, 0.79684}}},
	12: {"Display P3", [3]triple{{0.51512, 0.24120, -0.00105}, {0.29198, 0.69225, 0.04189}, {0.15710, 0.06657, 0.78407}}},
}

// ProfileOf returns an ICC profile (version 4) for the wide primaries of a code of
// ITU-T H.273, with the tone curve of sRGB. For any other code it returns nil.
func ProfileOf(code int) []byte {
	primaries, ok := codedPrimaries[code]
	if !ok {
		return nil
	}
	longs := func(scale float64, values ...float64) (out []byte) {
		for _, v := range values {
			out = binary.BigEndian.AppendUint32(out, uint32(int32(math.Round(v*scale))))
		}
		return out
	}
	numbers := func(kind string, values ...float64) []byte { return append([]byte(kind), longs(1<<16, values...)...) }
	xyz := func(v triple) []byte { return numbers("XYZ ", 0, v[0], v[1], v[2]) }
	text := func(s string) []byte {
		out := slices.Concat([]byte("mluc"), longs(1, 0, 1, 12), []byte("enUS"), longs(1, float64(2*len(s)), 28))
		for _, letter := range []byte(s) {
			out = append(out, 0, letter)
		}
		return out
	}
	white, curve := xyz(d50), numbers("para", 0, 3, 2.4, 1/1.055, 0.055/1.055, 1/12.92, 0.04045)
	tags := []struct {
		name string
		body []byte
	}{
		{"desc", text(primaries.name)}, {"cprt", text("CC0")}, {"wtpt", white}, {"rTRC", curve}, {"gTRC", curve}, {"bTRC", curve},
		{"rXYZ", xyz(primaries.xyz[0])}, {"gXYZ", xyz(primaries.xyz[1])}, {"bXYZ", xyz(primaries.xyz[2])},
	}
	out := make([]byte, headerSize+4+12*len(tags))
	copy(out[8:], "\x04\x30\x00\x00mntrRGB XYZ \x07\xe0\x00\x01\x00\x01\x00\x00\x00\x00\x00\x00acsp")
	copy(out[68:], white[8:])
	copy(out[headerSize:], longs(1, float64(len(tags))))
	for i, tag := range tags {
		copy(out[headerSize+4+12*i:], append([]byte(tag.name), longs(1, float64(len(out)), float64(len(tag.body)))...))
		out = slices.Concat(out, tag.body, make([]byte, -len(tag.body)&3))
	}
	binary.BigEndian.PutUint32(out, uint32(len(out)))
	return out
}
