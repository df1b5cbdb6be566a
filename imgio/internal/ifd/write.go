package ifd

import (
	"maps"
	"slices"
)

// Encode returns a big-endian TIFF structure that chains dirs. Its length is even,
// and depends on the sizes of the fields but not on their values.
func Encode(dirs []Dir, bigTIFF bool) []byte {
	w := writer{classic, []byte("MM\x00*\x00\x00\x00\x00")}
	if bigTIFF {
		w = writer{big, []byte("MM\x00+\x00\x08\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00")}
	}
	link := len(w.out) - w.offsetSize
	for _, dir := range dirs {
		w.pointHere(link)
		link = w.dir(dir)
	}
	return w.out
}

type writer struct {
	shape
	out []byte
}

// pointHere stores the offset of the end of the output at link.
func (w *writer) pointHere(link int) {
	appendNumber(w.out[:link], int64(len(w.out)), w.offsetSize)
}

// dir appends d and its values, and returns where the offset of the next directory goes.
func (w *writer) dir(d Dir) (link int) {
	tags := slices.Sorted(maps.Keys(d))
	w.out = appendNumber(w.out, int64(len(tags)), w.countSize)
	first := len(w.out)
	link = first + len(tags)*w.entrySize()
	w.out = append(w.out, make([]byte, link+w.offsetSize-first)...)
	for i, tag := range tags {
		f := d[tag]
		if f.Sub != nil {
			f.Subs = []Dir{f.Sub}
		}
		if f.Subs != nil {
			f.Type, f.Data = Long, make([]byte, len(f.Subs)*w.offsetSize)
			if w.shape == big {
				f.Type = Long8
			}
		}
		entry := appendNumber(w.out[:first+i*w.entrySize()], int64(tag)<<16|int64(f.Type), 4)
		value := len(appendNumber(entry, int64(f.Len()), w.offsetSize))
		if len(f.Data) <= w.offsetSize {
			copy(w.out[value:], f.Data)
		} else {
			w.pointHere(value)
			value = len(w.out)
			w.out = append(append(w.out, f.Data...), make([]byte, len(f.Data)%2)...)
		}
		for k, sub := range f.Subs {
			w.pointHere(value + k*w.offsetSize)
			w.dir(sub)
		}
	}
	return link
}
