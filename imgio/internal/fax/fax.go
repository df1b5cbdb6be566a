// Package fax expands the black and white codings of ITU-T T.4 and T.6.
//
// golang.org/x/image/ccitt reads neither the fill bits nor the two-dimensional rows
// that fax servers put in Group 3, nor the plain runs of older scanners.
package fax

import (
	"errors"
	"io"
)

// Coding is a way to code rows.
type Coding int

// The codings.
const (
	// Runs codes each row alone, starting on a byte.
	Runs Coding = iota
	// Group3 codes each row alone, after an end-of-line code.
	Group3
	// Group3Mixed follows that code with a bit that says whether the row is coded alone or by the one above.
	Group3Mixed
	// Group4 codes each row by the one above.
	Group4
)

var errDamaged = errors.New("its fax data is damaged")

type reader struct {
	src    io.ByteReader
	coding Coding
	width  int
	err    error
	// last is the byte being read, of which left bits remain.
	last byte
	left uint
	// edges lists where the colour changes in this row, starting from white, and above those of the row before.
	edges, above []int
	row, unread  []byte
}

// NewReader returns the rows of src, eight pixels to a byte from the highest bit, with 1 for black.
// The caller knows their number: to read beyond them is an error.
func NewReader(src io.ByteReader, coding Coding, width int) io.Reader {
	return &reader{src: src, coding: coding, width: width, row: make([]byte, (width+7)/8)}
}

func (r *reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.readRow(); r.err != nil {
			return 0, r.err
		}
		r.paint()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) bit() int {
	if r.left == 0 {
		var err error
		r.last, err = r.src.ReadByte()
		r.fail(err)
		r.left = 8
	}
	r.left--
	return int(r.last >> r.left & 1)
}

// symbol reads one code of a table.
func (r *reader) symbol(t *table) int {
	for code := 2 | r.bit(); code < len(t) && r.err == nil; code = code<<1 | r.bit() {
		if t[code] != 0 {
			return int(t[code]) - 1
		}
	}
	r.fail(errDamaged)
	return 0
}

func (r *reader) readRow() {
	r.edges, r.above = r.above[:0], r.edges
	switch r.coding {
	case Runs:
		r.left = 0
	case Group3, Group3Mixed:
		const endOfLineZeros = 11
		for zeros := 0; r.err == nil; zeros++ {
			if r.bit() == 1 {
				if zeros >= endOfLineZeros {
					break
				}
				zeros = -1
			}
		}
	}
	if r.coding == Group4 || r.coding == Group3Mixed && r.bit() == 0 {
		r.readByAbove()
		return
	}
	for x := 0; x < r.width && r.err == nil; {
		x = r.run(x)
	}
}

// run reads a run that starts at x, and returns its end.
func (r *reader) run(x int) int {
	for t := &tables().runs[len(r.edges)%2]; ; {
		n := r.symbol(t)
		if x += n; n < makeUpStep || x > r.width {
			return r.edge(x)
		}
	}
}

// edge adds a change of colour at x.
func (r *reader) edge(x int) int {
	if n := len(r.edges); x < 0 || x > r.width || n > 0 && x < r.edges[n-1] || n > 2*r.width+2 {
		r.fail(errDamaged)
	}
	r.edges = append(r.edges, x)
	return x
}

// readByAbove reads a row by the modes of T.4, section 4.2.1.3, whose names a0, b1 and b2 it keeps.
func (r *reader) readByAbove() {
	above := func(i int) int {
		if i < len(r.above) {
			return r.above[i]
		}
		return r.width
	}
	for a0, next := -1, 0; a0 < r.width && r.err == nil; {
		for above(next) <= a0 {
			next++
		}
		b1 := next + (next+len(r.edges))%2
		switch mode := r.symbol(&tables().modes); mode {
		case modePass:
			a0 = above(b1 + 1)
		case modeHorizontal:
			a0 = r.run(r.run(max(a0, 0)))
		default:
			a0 = r.edge(above(b1) + mode - modeUnder)
		}
	}
}

func (r *reader) paint() {
	clear(r.row)
	for i := 0; i < len(r.edges); i += 2 {
		end := r.width
		if i+1 < len(r.edges) {
			end = r.edges[i+1]
		}
		for x := r.edges[i]; x < end; x++ {
			r.row[x/8] |= 0x80 >> (x % 8)
		}
	}
	r.unread = r.row
}
