package baseline

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

const (
	maxLength = 16
	tableBits = 10
)

// symbol is what one code says: its length, the zeros to skip, and the bits of the value that follows.
type symbol struct{ total, length, zeros, size uint8 }

// code is a Huffman code.
type code struct {
	table [1 << tableBits]symbol
	// For codes too long for the table: by length, the first value past them, and the place of value 0 in symbols.
	limits, offsets [maxLength + 1]int
	symbols         []symbol
}

// newCode returns the code with so many symbols of each length, and their number; or nil if there is none.
func newCode(counts, values []byte) (*code, int) {
	c, next := new(code), 0
	for i, count := range counts {
		length := i + 1
		if next+int(count) > 1<<length || len(c.symbols)+int(count) > len(values) {
			return nil, 0
		}
		c.offsets[length] = len(c.symbols) - next
		for _, v := range values[len(c.symbols):][:count] {
			s := symbol{total: uint8(length) + v&15, length: uint8(length), zeros: v >> 4, size: v & 15}
			if spare := tableBits - length; spare >= 0 {
				for k := range 1 << spare {
					c.table[next<<spare+k] = s
				}
			}
			c.symbols, next = append(c.symbols, s), next+1
		}
		c.limits[length], next = next, 2*next
	}
	return c, len(c.symbols)
}

// long returns the symbol that starts input if the table has none. Its length is 0 if the code has none either.
func (c *code) long(input uint64) symbol {
	for length := tableBits + 1; length <= maxLength; length++ {
		if v := int(input >> (64 - length)); v < c.limits[length] {
			return c.symbols[c.offsets[length]+v]
		}
	}
	return symbol{}
}

// value returns the number that follows the code of s in input (T.81, figure F.12).
func (s symbol) value(input uint64) int {
	input <<= s.length & 63
	negative := ^int64(input) >> 63
	return int(int64((input^uint64(negative))>>1>>((63-s.size)&63)) ^ negative - negative)
}

// scan is coded data without its stuffing and markers.
type scan struct {
	data []byte
	// ends has the end of each restart interval that is left, and at the place being read, in bits.
	ends []int
	at   int
}

// padding is longer than the codes of a block, so only each block needs to check for the end.
const padding = 64*4 + 8

// readScan reads up to the first marker that is no restart. size is about the length of the data.
func readScan(r *bufio.Reader, size int) (*scan, error) {
	s := &scan{data: make([]byte, 0, size+padding)}
	for more := true; more; {
		part, err := r.ReadSlice(0xff)
		if s.data = append(s.data, part...); errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		marker := byte(0xff)
		for marker == 0xff && err == nil {
			marker, err = r.ReadByte()
		}
		switch {
		case errors.Is(err, io.EOF): // some cameras leave out the marker at the end
			more = false
		case err != nil:
			return nil, err
		case marker == 0:
			continue
		default:
			s.data, more = s.data[:len(s.data)-1], marker&0xf8 == 0xd0
		}
		s.ends = append(s.ends, 8*len(s.data))
	}
	s.data = append(s.data, make([]byte, padding)...)
	return s, nil
}

// restart moves to the next interval.
func (s *scan) restart() error {
	if len(s.ends) == 1 {
		return io.ErrUnexpectedEOF
	}
	s.at, s.ends = s.ends[0], s.ends[1:]
	return nil
}

// block decodes the coefficients of block i of b, whose mean is coded as a step from the last one of its component.
func (s *scan) block(c *component, mean *int, b *band, i int) error {
	data, at, dst, stride, steps := s.data, s.at, b.coefficients[i:], b.blocks, c.quantiser
	input := binary.BigEndian.Uint64(data[at>>3:]) << (at & 7)
	sym := c.dc.table[input>>(64-tableBits)]
	if sym.length == 0 {
		if sym = c.dc.long(input); sym.length == 0 {
			return errDamaged
		}
	}
	*mean += sym.value(input)
	const grey = 128 * 8
	dst[0], at = float32(*mean)*steps[0]+grey, at+int(sym.total)
	k, ac := 0, c.ac
	for k < 63 {
		input = binary.BigEndian.Uint64(data[at>>3:at>>3+8]) << (at & 7)
		if sym = ac.table[input>>(64-tableBits)]; sym.length == 0 {
			if sym = ac.long(input); sym.length == 0 {
				return errDamaged
			}
		}
		if at += int(sym.total); sym.size == 0 && sym.zeros != 15 {
			break
		}
		k += int(sym.zeros) + 1
		dst[k&63*stride] = float32(sym.value(input)) * steps[k&63]
	}
	switch s.at, b.last = at, max(b.last, k); {
	case at > s.ends[0] && len(s.ends) == 1:
		return io.ErrUnexpectedEOF
	case at > s.ends[0] || k > 63:
		return errDamaged
	}
	return nil
}
