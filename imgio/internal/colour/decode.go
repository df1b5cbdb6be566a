package colour

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/kovidgoyal/imaging/prism/meta/icc"
)

// headerSize is where the list of tags starts in an ICC profile.
const headerSize = 128

var errDamaged = errors.New("the profile is damaged")

// decodeProfile first checks the lengths for which the library would allocate gigabytes on trust.
func decodeProfile(profile []byte) (*icc.Profile, error) {
	size := int64(len(profile))
	long := func(at int64) int64 { return int64(binary.BigEndian.Uint32(profile[at:])) }
	if size < headerSize+4 || headerSize+4+12*long(headerSize) > size {
		return nil, errDamaged
	}
	for i := range long(headerSize) {
		if entry := headerSize + 4 + 12*i; long(entry+4)+long(entry+8) > size {
			return nil, errDamaged
		}
	}
	for at := range size - 11 { // a curve may stand inside another tag, and the word "curve" in a text
		if string(profile[at:at+4]) == "curv" && profile[at+4] != 'e' && 2*long(at+8) > size {
			return nil, errDamaged
		}
	}
	return icc.DecodeProfile(bytes.NewReader(profile))
}
