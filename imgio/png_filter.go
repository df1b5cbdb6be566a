package imgio

import "encoding/binary"

// The filters of PNG, which store a byte as its difference from a prediction.
const (
	filterNone = iota
	filterSub
	filterUp
	filterAverage
	filterPaeth
)

// highBits lets a word be added to as eight separate bytes.
const highBits = 0x8080808080808080

// unfilter restores row in place, and reports whether the filter is known. step is the size of a pixel.
func unfilter(filter byte, row, above []byte, step int) bool {
	above = above[:len(row)]
	switch filter {
	case filterNone:
	case filterSub:
		accumulate(row, step)
	case filterUp:
		addBytes(row, above)
	case filterAverage:
		unfilterAverage(row, above, step)
	case filterPaeth:
		addBytes(row[:step], above)
		unfilterPaeth(row, above, step)
	default:
		return false
	}
	return true
}

// accumulate adds to each byte the one step before it.
func accumulate(row []byte, step int) {
	if step == 3 {
		var r, g, b byte
		for ; len(row) >= 3; row = row[3:] {
			r, g, b = r+row[0], g+row[1], b+row[2]
			row[0], row[1], row[2] = r, g, b
		}
		return
	}
	rest := row[step:]
	left := row[:len(rest)]
	for i := range rest {
		rest[i] += left[i]
	}
}

func addBytes(dst, src []byte) {
	i := 0
	for ; i+8 <= len(dst); i += 8 {
		a, b := word(dst, i), word(src, i)
		binary.LittleEndian.PutUint64(dst[i:i+8], (a&^highBits+b&^highBits)^(a^b)&highBits)
	}
	for ; i < len(dst); i++ {
		dst[i] += src[i]
	}
}

func word(b []byte, i int) uint64 { return binary.LittleEndian.Uint64(b[i : i+8 : i+8]) }

func unfilterAverage(row, above []byte, step int) {
	for i := range step {
		row[i] += above[i] / 2
	}
	rest := row[step:]
	left, up := row[:len(rest)], above[step:][:len(rest)]
	for i := range rest {
		rest[i] += byte((uint(left[i]) + uint(up[i])) / 2)
	}
}

// unfilterPaeth restores all but the first pixel.
func unfilterPaeth(row, above []byte, step int) {
	rest := row[step:]
	left, up, corner := row[:len(rest)], above[step:][:len(rest)], above[:len(rest)]
	for i := range rest {
		rest[i] += byte(paeth(int(left[i]), int(up[i]), int(corner[i])))
	}
}

// paeth returns the nearest of a, b and c to a+b-c: c, unless 3c-a-b passes the lower or the higher of a and b.
// Photos make any branch here unpredictable, so it is written to compile to none.
func paeth(a, b, c int) int {
	lo, hi, t := min(a, b), max(a, b), 3*c-a-b
	if hi <= t {
		c = lo
	}
	if t <= lo {
		c = hi
	}
	return c
}

// applyAverage stores in dst the row under the Average filter, eight bytes at a time.
func applyAverage(dst, row, above []byte, step int) {
	for i := range step {
		dst[i] = row[i] - above[i]/2
	}
	i := step
	for ; i+8 <= len(row); i += 8 {
		v, left, up := word(row, i), word(row, i-step), word(above, i)
		mean := left&up + (left^up)>>1&^highBits
		binary.LittleEndian.PutUint64(dst[i:i+8], ((v|highBits)-mean&^highBits)^(v^^mean)&highBits)
	}
	for ; i < len(row); i++ {
		dst[i] = row[i] - byte((uint(row[i-step])+uint(above[i]))/2)
	}
}
