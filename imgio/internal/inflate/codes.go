package inflate

import "math/bits"

// An entry of a table holds, from its lowest bit: the length of its codes (6 bits) and the number of literals (2 bits).
// Up to three literals follow, or else a kind or a number of extra bits (8 bits) and a base value (16 bits).
const (
	lengthMask  = 63
	oneLiteral  = 1 << 6
	literalMask = 3 << 6

	kindEnd     = 0x20 << 8
	kindInvalid = 0x40 << 8
	kindLong    = 0x80 << 8 // the code is longer than the table's index, or there is none
)

const (
	maxLength = 15
	tableBits = 11
	tableMask = 1<<tableBits - 1
)

// The entries of the symbols of each alphabet, without lengths (RFC 1951, section 3.2.5).
var literalSymbols, distanceSymbols = func() (literals [288]uint32, distances [32]uint32) {
	for i := range uint32(256) {
		literals[i] = i<<8 | oneLiteral
	}
	for i, base := 0, uint32(3); i < 28; i++ {
		extra := uint32(max(i/4-1, 0))
		literals[257+i], base = base<<16|extra<<8, base+1<<extra
	}
	for i, base := 0, uint32(1); i < 30; i++ {
		extra := uint32(max(i/2-1, 0))
		distances[i], base = base<<16|extra<<8, base+1<<extra
	}
	literals[256], literals[285], literals[286], literals[287] = kindEnd, 258<<16, kindInvalid, kindInvalid
	distances[30], distances[31] = kindInvalid, kindInvalid
	return literals, distances
}()

// code is a canonical Huffman code.
type code struct {
	table [1 << tableBits]uint32
	// counts has the number of codes of each length, and sorted their entries in order.
	counts [maxLength + 1]int
	sorted [288]uint32
}

// build makes the code with the given lengths, and reports whether there is one.
func (c *code) build(lengths []uint8, symbols []uint32) bool {
	clear(c.counts[:])
	for _, n := range lengths {
		c.counts[n]++
	}
	var starts [maxLength + 2]int
	for n, free := 1, 1; n <= maxLength; n++ {
		if free = 2*free - c.counts[n]; free < 0 {
			return false
		}
		starts[n+1] = starts[n] + c.counts[n]
	}
	for symbol, n := range lengths {
		if n > 0 {
			c.sorted[starts[n]] = symbols[symbol] | uint32(n)
			starts[n]++
		}
	}
	// The table for one bit more is the table so far twice, with the codes of that length added.
	c.table[0] = kindLong
	entries, next := c.sorted[:], uint16(0)
	for n := 1; n <= tableBits; n++ {
		copy(c.table[1<<(n-1):], c.table[:1<<(n-1)])
		for _, entry := range entries[:c.counts[n]] {
			c.table[bits.Reverse16(next)>>(16-n)] = entry
			next++
		}
		entries, next = entries[c.counts[n]:], 2*next
	}
	return true
}

// joinLiterals lets each entry of a literal take in the next two, as far as its index spells them.
func (c *code) joinLiterals() {
	for i := uint32(tableMask); i > 0; i-- { // downwards, so that the entries it looks up are still single
		entry := c.table[i]
		if entry&literalMask == 0 {
			continue
		}
		second := c.table[i>>(entry&15)&tableMask]
		if second&literalMask != 0 && (entry+second)&lengthMask <= tableBits {
			entry += second&0xff + second&0xff00<<8
			if third := c.table[i>>(entry&15)&tableMask]; third&literalMask != 0 && (entry+third)&lengthMask <= tableBits {
				entry += third&0xff + third&0xff00<<16
			}
			c.table[i] = entry
		}
	}
}

// long returns the entry of the code that starts input, by trying each length.
func (c *code) long(input uint64) uint32 {
	for n, value, at := 1, 0, 0; n <= maxLength; n++ {
		if value = 2*value + int(input>>(n-1)&1); value < c.counts[n] {
			return c.sorted[at+value]
		}
		value, at = value-c.counts[n], at+c.counts[n]
	}
	return kindInvalid
}
