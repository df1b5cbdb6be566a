// Package inflate expands zlib streams (RFC 1950 and 1951).
//
// Expanding is most of the time that reading a PNG takes, and cannot be spread over cores. A photo's stream is
// nearly all short literals, and taking three at a look-up is over twice as fast as klauspost/compress.
// The checksum at the end is not verified.
package inflate

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

const (
	window     = 1 << 15
	outputSize = 1 << 18
	inputSize  = 1 << 16
	// inputMargin is more than the header of a block, and outputMargin more than one round of expand writes.
	inputMargin  = 1 << 10
	outputMargin = 1 << 9
)

var errDamaged = errors.New("its compressed data is damaged")

// Reader expands one stream at a time. The zero Reader needs a Reset.
type Reader struct {
	src io.Reader
	err error
	// step goes on with the stream, for at most the input that is loaded.
	step   func(*Reader) error
	final  bool
	stored int // the bytes left of a block that is not compressed

	// at counts the bits of in that are used. Zeros follow its first loaded bytes once src has ended.
	at, loaded int
	ended      bool
	// out keeps the window, then what is yet to be read.
	read, written int

	literals, distances code
	in                  [inputSize + 2*inputMargin]byte
	out                 [outputSize + outputMargin]byte
}

// Reset starts on the stream in src, and returns r.
func (r *Reader) Reset(src io.Reader) *Reader {
	r.src, r.err, r.step, r.final, r.ended = src, nil, (*Reader).streamHeader, false, false
	r.at, r.loaded, r.read, r.written = 0, 0, 0, 0
	return r
}

func (r *Reader) Read(p []byte) (int, error) {
	for r.read == r.written {
		if r.err != nil {
			return 0, r.err
		}
		if r.written >= outputSize {
			r.written = copy(r.out[:], r.out[r.written-window:r.written])
			r.read = r.written
		}
		if r.err = r.load(); r.err == nil {
			r.err = r.step(r)
		}
		if r.at > 8*r.loaded {
			r.written, r.err = r.read, io.ErrUnexpectedEOF
		}
	}
	n := copy(p, r.out[r.read:r.written])
	r.read += n
	return n, nil
}

// load sees to it that a margin of input lies ahead.
func (r *Reader) load() error {
	if r.ended || r.at/8+inputMargin < r.loaded {
		return nil
	}
	kept := copy(r.in[:], r.in[r.at/8:r.loaded])
	n, err := io.ReadFull(r.src, r.in[kept:inputSize])
	r.at, r.loaded = r.at%8, kept+n
	if r.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); r.ended {
		clear(r.in[r.loaded:][:inputMargin])
		return nil
	}
	return err
}

// peek returns at least 57 bits from bit at on.
func (r *Reader) peek(at int) uint64 {
	return binary.LittleEndian.Uint64(r.in[at>>3:at>>3+8]) >> (at & 7)
}

func (r *Reader) take(n int) int {
	v := int(r.peek(r.at) & (1<<n - 1))
	r.at += n
	return v
}

func (r *Reader) streamHeader() error {
	const deflate, hasDictionary = 8, 0x20
	if method, flags := r.take(8), r.take(8); method&15 != deflate || flags&hasDictionary != 0 {
		return errDamaged
	}
	r.step = (*Reader).blockHeader
	return nil
}

func (r *Reader) blockHeader() error {
	if r.final {
		return io.EOF
	}
	r.final, r.step = r.take(1) == 1, (*Reader).expand
	switch r.take(2) {
	case 0:
		r.take(-r.at & 7)
		if r.stored, r.step = r.take(16), (*Reader).copyStored; r.stored^r.take(16) == 0xffff {
			return nil
		}
	case 1:
		times := func(length uint8, n int) []uint8 { return slices.Repeat([]uint8{length}, n) }
		return r.useCodes(slices.Concat(times(8, 144), times(9, 112), times(7, 24), times(8, 8)), times(5, 32))
	case 2:
		return r.readCodes()
	}
	return errDamaged
}

func (r *Reader) copyStored() error {
	n := copy(r.out[r.written:outputSize], r.in[r.at/8:min(r.at/8+r.stored, r.loaded)])
	if r.at, r.written, r.stored = r.at+8*n, r.written+n, r.stored-n; r.stored == 0 {
		r.step = (*Reader).blockHeader
	} else if n == 0 {
		return io.ErrUnexpectedEOF
	}
	return nil
}

// readCodes reads the lengths of a block's own codes (RFC 1951, section 3.2.7).
func (r *Reader) readCodes() error {
	literals, distances := 257+r.take(5), 1+r.take(5)
	var short [19]uint8
	for _, symbol := range []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:4+r.take(4)] {
		short[symbol] = uint8(r.take(3))
	}
	if !r.literals.build(short[:], literalSymbols[:]) {
		return errDamaged
	}
	lengths := make([]uint8, 0, 512)
	for len(lengths) < literals+distances {
		entry := r.literals.table[r.peek(r.at)&tableMask]
		r.at += int(entry & lengthMask)
		length, times := uint8(entry>>8), 1
		switch {
		case entry&literalMask == 0 || length == 16 && len(lengths) == 0:
			return errDamaged
		case length == 16:
			length, times = lengths[len(lengths)-1], 3+r.take(2)
		case length == 17:
			length, times = 0, 3+r.take(3)
		case length == 18:
			length, times = 0, 11+r.take(7)
		}
		for range times {
			lengths = append(lengths, length)
		}
	}
	if len(lengths) > literals+distances {
		return errDamaged
	}
	return r.useCodes(lengths[:literals], lengths[literals:])
}

func (r *Reader) useCodes(literals, distances []uint8) error {
	if !r.literals.build(literals, literalSymbols[:]) || !r.distances.build(distances, distanceSymbols[:]) {
		return errDamaged
	}
	r.literals.joinLiterals()
	return nil
}

// expand decodes until the block ends, the output is full or the input runs low.
func (r *Reader) expand() (err error) {
	at, written, last := r.at, r.written, 8*r.loaded
	if !r.ended {
		last -= 8 * 32
	}
	table := &r.literals.table
	for at <= last && written < outputSize {
		input := r.peek(at)
		entry := table[input&tableMask]
		if entry&literalMask != 0 {
			for n := 5; n > 0 && entry&literalMask != 0; n-- { // so many fit the bits of one peek
				binary.LittleEndian.PutUint32(r.out[written:written+4], entry>>8)
				written, at, input = written+int(entry>>6&3), at+int(entry&lengthMask), input>>(entry&lengthMask)
				entry = table[input&tableMask]
			}
			continue
		}
		if entry&kindLong != 0 {
			if entry = r.literals.long(input); entry&literalMask != 0 {
				r.out[written], written, at = byte(entry>>8), written+1, at+int(entry&lengthMask)
				continue
			}
		}
		if entry&(kindEnd|kindInvalid) != 0 {
			if at, r.step = at+int(entry&lengthMask), (*Reader).blockHeader; entry&kindInvalid != 0 {
				err = errDamaged
			}
			break
		}
		length, used := value(entry, input)
		input >>= used & 63
		if entry = r.distances.table[input&tableMask]; entry&kindLong != 0 {
			entry = r.distances.long(input)
		}
		distance, more := value(entry, input)
		if at += used + more; entry&kindInvalid != 0 || distance > written {
			err = errDamaged
			break
		}
		r.repeat(written, distance, length)
		written += length
	}
	r.at, r.written = at, written
	return err
}

// value returns the length or distance that starts input with the code of entry, and the number of its bits.
func value(entry uint32, input uint64) (v, used int) {
	n, extra := entry&lengthMask, entry>>8&15
	return int(entry>>16) + int(input>>n&(1<<extra-1)), int(n + extra)
}

// repeat copies earlier output to at, in whole words: what it writes too much is overwritten later.
func (r *Reader) repeat(at, distance, length int) {
	near := min(distance, 8)
	keep, times := ^uint64(0)>>((64-8*near)&63), repeaters[near]
	for end := at + length; at < end; at += 8 {
		binary.LittleEndian.PutUint64(r.out[at:at+8], binary.LittleEndian.Uint64(r.out[at-distance:at-distance+8])&keep*times)
	}
}

// repeaters has the factors that fill a word with copies of its lowest 1 to 8 bytes.
var repeaters = [9]uint64{1: 0x0101010101010101, 0x0001000100010001, 1<<48 | 1<<24 | 1, 1<<32 | 1, 1<<40 | 1, 1<<48 | 1, 1<<56 | 1, 1}
