package heif

import (
	"encoding/binary"
	"iter"
	"slices"
)

// fields reads big-endian numbers. Past the end, it gives zeros.
type fields []byte

func (f *fields) take(n int) []byte {
	part := (*f)[:min(n, len(*f))]
	*f = (*f)[len(part):]
	return part
}

// number reads n bytes. The result is never negative, and sums of a few do not overflow.
func (f *fields) number(n int) int64 {
	var v uint64
	for _, b := range f.take(n) {
		v = v<<8 | uint64(b)
	}
	return int64(min(v, 1<<56))
}

// version reads the start of a full box.
func (f *fields) version() (version, flags int64) { return f.number(1), f.number(3) }

// id reads an identifier or a count, which later versions of a box widen.
func (f *fields) id(wide bool) int64 {
	if wide {
		return f.number(4)
	}
	return f.number(2)
}

// header reads the start of a box, and returns the length of its body if it is to end within left bytes.
func (f *fields) header(left int64) (kind string, body int64) {
	size, kind := f.number(4), string(f.take(4))
	switch size {
	case 0:
		return kind, left - 8
	case 1:
		return kind, f.number(8) - 16
	}
	return kind, size - 8
}

// boxes yields the kind and body of each box in f.
func (f fields) boxes() iter.Seq2[string, fields] {
	return func(yield func(string, fields) bool) {
		for len(f) >= 8 {
			kind, size := f.header(int64(len(f)))
			if size < 0 || size > int64(len(f)) || !yield(kind, f.take(int(size))) {
				return
			}
		}
	}
}

// find returns the body of the first box of a kind, or nil.
func (f fields) find(kind string) fields {
	for k, body := range f.boxes() {
		if k == kind {
			return body
		}
	}
	return nil
}

func box(kind string, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return slices.Concat(longs(len(body)+8), []byte(kind), body)
}

func longs(values ...int) (out []byte) {
	for _, v := range values {
		out = binary.BigEndian.AppendUint32(out, uint32(v))
	}
	return out
}

func shorts(values ...int) (out []byte) {
	for _, v := range values {
		out = binary.BigEndian.AppendUint16(out, uint16(v))
	}
	return out
}
