package imgio

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"imgsep/imgio/internal/ifd"
)

// lsmInfo is the start of Zeiss's CZ_LSMINFO. An LSM file has an image for each
// position, frame and slice, whose samples are the channels, and a thumbnail after each.
type lsmInfo struct {
	_, Size          uint32
	_, _, Z, _, T    int32
	_                [3]int32
	Voxel            [3]float64 // in metres
	_                [3]float64
	ScanType         uint16
	_                [18]byte
	Colours          uint32  // an offset
	Interval         float64 // in seconds
	_, Scan          uint32  // an offset
	_                [136]byte
	Positions, Tiles int32
}

// lsmColours starts the block of the channels' colours and names. Its offsets count from there.
type lsmColours struct{ Size, Colours, Names, ColoursAt, NamesAt uint32 }

func lsmSeries(images []*tiffImage) (*series, error) {
	first := images[0]
	if first.src.Size() > math.MaxUint32 { // its offsets wrap around
		return nil, errMicroscope
	}
	var info lsmInfo
	data := make([]byte, binary.Size(info)) // older versions have fewer fields
	copy(data, first.dir[ifd.LSMInfo].Data)
	_, _ = binary.Decode(data, binary.LittleEndian, &info) // it fits
	if int(info.Size) < len(data) {
		info.Positions, info.Tiles = 1, 1
	}
	stack := &Stack{FrameInterval: stated(info.Interval)}
	along := axes{{'M', max(int(info.Tiles), 1)}, {'P', max(int(info.Positions), 1)}, {'T', max(int(info.T), 1)}, {'Z', max(int(info.Z), 1)}}
	switch planes := slices.Contains([]uint16{0, 3, 6, 7}, info.ScanType); {
	case !planes: // the rows of a line scan are depth or time
		along = axes{{'T', len(images)}}
	case along.count() > len(images):
		return nil, errStackCutOff
	case along.count() < len(images):
		return nil, errors.New("it holds more images than its stack lists")
	default:
		stack.PixelWidth, stack.PixelHeight, stack.Unit = stated(info.Voxel[0]*1e6), stated(info.Voxel[1]*1e6), micrometre
		if info.Z > 1 {
			stack.SliceSpacing = stated(info.Voxel[2] * 1e6)
		}
	}
	if info.Colours > 0 {
		stack.ChannelNames, stack.Display = lsmChannels(from(first.src, int64(info.Colours)), first.layout.Samples)
	}
	if info.Scan > 0 {
		stack.Optics = slices.Repeat([]Optics{lsmOptics(from(first.src, int64(info.Scan)))}, first.layout.Samples)
	}
	if first.layout.Samples == 1 {
		along = append(along, axis{'C', 1})
	}
	return &series{images: images, stack: stack, axes: slices.Concat(along, first.axes('C'))}, nil
}

// lsmChannels reads the names and colours of n channels. Damage to them does not spoil the image.
func lsmChannels(block *io.SectionReader, n int) (names []string, _ Display) {
	var head lsmColours
	if binary.Read(block, binary.LittleEndian, &head) != nil || int(head.Colours) != n {
		return nil, Display{}
	}
	table, _ := readAt(block, int64(head.ColoursAt), 4*int64(n))
	var colours [][3]uint8
	for colour := range slices.Chunk(table, 4) {
		colours = append(colours, [3]uint8(colour))
	}
	text, _ := readAt(block, int64(head.NamesAt), min(int64(head.Size)-int64(head.NamesAt), maxMetadata))
	for len(text) > 4 && len(names) < n {
		end := 4 + min(int(binary.LittleEndian.Uint32(text)), len(text)-4)
		names, text = append(names, repaired(ifd.Field{Data: text[4:end]}.Text())), text[end:]
	}
	return names, tinted(colours)
}

// mendLSM corrects where a directory of an LSM file breaks the rules of TIFF.
func mendLSM(src *io.SectionReader, dir ifd.Dir) {
	// The depths of two channels would fit in their field, and may yet be stored elsewhere.
	if bits := dir[ifd.BitsPerSample]; bits.Len() == 2 && bits.Int(0) != bits.Int(1) {
		if data, err := readAt(src, bits.Int(1)<<16|bits.Int(0), 4); err == nil {
			ifd.Swap(data, 2)
			dir[ifd.BitsPerSample] = ifd.Field{Type: ifd.Short, Data: data}
		}
	}
	delete(dir, ifd.StripByteCounts) // they are those before compression
}
