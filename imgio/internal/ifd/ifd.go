// Package ifd reads and writes the image file directories that TIFF files and EXIF data are made of.
package ifd

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// Type is the type of a field's values.
type Type uint16

// The types that callers name (TIFF 6.0, section 2, and BigTIFF).
const (
	Byte      Type = 1
	ASCII     Type = 2
	Short     Type = 3
	Long      Type = 4
	Rational  Type = 5
	Undefined Type = 7
	sRational Type = 10
	float     Type = 11
	double    Type = 12
	Long8     Type = 16
)

var typeSizes = [...]int{1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}

// size returns the length of one value, or 0 for an unknown type.
func (t Type) size() int {
	if int(t) >= len(typeSizes) {
		return 0
	}
	return typeSizes[t]
}

// Field is the value of one tag. The zero Field is a missing one.
type Field struct {
	Type Type
	// Data holds the values, big-endian whatever the order of the file.
	Data []byte
	// Sub is the directory that the field points to, for those of EXIF.
	Sub Dir
	// Subs are those of a field that is written and points to several, as SubIFDs does.
	Subs []Dir
}

// Dir is a directory.
type Dir map[Tag]Field

// Len returns the number of values.
func (f Field) Len() int { return len(f.Data) / max(f.Type.size(), 1) }

// Int returns value i of an unsigned field, or 0 if there is none. It is never negative, and sums of a few do not overflow.
func (f Field) Int(i int) int64 {
	if i >= f.Len() {
		return 0
	}
	return int64(min(number(f.Data[i*f.Type.size():][:f.Type.size()]), 1<<56))
}

func number(bigEndian []byte) (v uint64) {
	for _, b := range bigEndian {
		v = v<<8 | uint64(b)
	}
	return v
}

// Float returns the first value of a field if it is positive and finite, and otherwise 0.
func (f Field) Float() float64 { return f.FloatAt(0) }

// FloatAt is Float for value i.
func (f Field) FloatAt(i int) float64 {
	if i >= f.Len() {
		return 0
	}
	var v float64
	switch data := f.Data[i*f.Type.size():]; f.Type {
	case Rational, sRational:
		v = float64(number(data[:4])) / float64(number(data[4:8]))
	case float:
		v = float64(math.Float32frombits(binary.BigEndian.Uint32(data)))
	case double:
		v = math.Float64frombits(binary.BigEndian.Uint64(data))
	default:
		v = float64(f.Int(i))
	}
	if v > 0 && v <= math.MaxFloat32 {
		return v
	}
	return 0
}

// Text returns the first string of a field.
func (f Field) Text() string {
	text, _, _ := bytes.Cut(f.Data, []byte{0})
	return string(text)
}

// Has reports whether d holds tag.
func (d Dir) Has(tag Tag) bool { return d[tag].Type != 0 }

// Int returns the first value of tag, at most 2^31-1, or otherwise if there is none.
func (d Dir) Int(tag Tag, otherwise int) int {
	if d[tag].Len() == 0 {
		return otherwise
	}
	return int(min(d[tag].Int(0), math.MaxInt32))
}

// Ints returns a field of the unsigned type t.
func Ints(t Type, values ...int64) Field {
	f := Field{Type: t}
	for _, v := range values {
		f.Data = appendNumber(f.Data, v, t.size())
	}
	return f
}

func appendNumber(dst []byte, v int64, size int) []byte {
	for i := range size {
		dst = append(dst, byte(v>>(8*(size-1-i))))
	}
	return dst
}

// Floats returns a field of n equal floats.
func Floats(v float32, n int) Field {
	return Field{Type: float, Data: bytes.Repeat(binary.BigEndian.AppendUint32(nil, math.Float32bits(v)), n)}
}

// Ratio returns a field that holds the positive number v as a fraction, to nine digits.
func Ratio(v float64) Field {
	below := 1.0
	for below < 1e9 && v*below < 2e8 && v*below != math.Round(v*below) {
		below *= 10
	}
	return Field{Type: Rational, Data: Ints(Long, int64(min(math.Round(v*below), math.MaxInt32)), int64(below)).Data}
}

// Text returns a field that holds s.
func Text(s string) Field { return Field{Type: ASCII, Data: append([]byte(s), 0)} }

// Swap reverses each run of size bytes, in place.
func Swap(data []byte, size int) {
	for i := 0; size > 1 && i+size <= len(data); i += size {
		slices.Reverse(data[i : i+size])
	}
}
