package vec

import (
	"bytes"
	"crypto/subtle"
	"unsafe"

	"github.com/tphakala/simd/i8"
)

// byteBlock is how many bytes are made signed at a time: the kernels know only signed ones.
const byteBlock = 2048

var signBits = bytes.Repeat([]byte{0x80}, byteBlock)

// centred returns the start of a, less 128, stored in block.
func centred(block *[byteBlock]byte, a []uint8) []int8 {
	n := subtle.XORBytes(block[:], a, signBits)
	return unsafe.Slice((*int8)(unsafe.Pointer(block)), n)
}

// FromBytes sets dst = (a - zero) * scale.
func FromBytes(dst []float32, a []uint8, zero uint8, scale float32) {
	var block [byteBlock]byte
	for i, n := 0, min(len(dst), len(a)); i < n; i += byteBlock {
		signed := centred(&block, a[i:n])
		i8.Dequantize(dst[i:i+len(signed)], signed, scale, int8(zero^0x80))
	}
}

// rampLength is the longest ramp that signed bytes can hold.
const rampLength = 256

var ramp = func() (r [rampLength]int8) {
	for i := range r {
		r[i] = int8(i - rampLength/2)
	}
	return r
}()

// ByteMoments returns the sums of a[i] and of i*a[i], which are exact up to 2^28 bytes.
func ByteMoments(a []uint8) (sum, moment int64) {
	var block [byteBlock]byte
	for at := 0; at < len(a); at += byteBlock {
		signed := centred(&block, a[at:])
		for i := 0; i < len(signed); i += rampLength {
			part := signed[i:min(i+rampLength, len(signed))]
			s := int64(i8.Sum(part))
			sum += s
			moment += int64(i8.DotProduct(part, ramp[:len(part)])) + s*int64(at+i+rampLength/2)
		}
	}
	n := int64(len(a))
	return sum + 128*n, moment + 64*n*(n-1)
}
