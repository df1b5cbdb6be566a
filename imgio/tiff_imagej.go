package imgio

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"imgsep/imgio/internal/ifd"
)

// ImageJ describes a stack in lines of key=value, and stores channels fastest, then slices, then frames.
// Its extra metadata starts with a list of kinds of entry and their numbers.
const (
	imageJPrefix = "ImageJ="
	imageJMagic  = "IJIJ"
	imageJLabels = "labl"
)

// seconds returns the length of a unit of time by its name in ImageJ or OME, and 1 for any other.
func seconds(unit string) float64 {
	return cmp.Or(map[string]float64{"ns": 1e-9, "µs": 1e-6, "us": 1e-6, "ms": 1e-3, "msec": 1e-3, "min": 60, "h": 3600, "hr": 3600, "hour": 3600}[unit], 1)
}

// positive returns the number in text if it is positive and finite, and otherwise 0.
func positive(text string) float64 {
	if v, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && v > 0 && v <= math.MaxFloat32 {
		return v
	}
	return 0
}

func (f *tiffFile) arrangeImageJ(images []*tiffImage, description string) error {
	values := map[string]string{}
	for line := range strings.Lines(description) {
		key, value, _ := strings.Cut(line, "=")
		if plain, err := strconv.Unquote(`"` + strings.TrimSpace(value) + `"`); err == nil { // as in \u00B5m
			values[key] = plain
		}
	}
	count := func(key string) int { return int(min(max(positive(values[key]), 1), MaxPages+1)) }
	first, n := images[0], count("images")
	if n > MaxPages {
		return errPages
	}
	// Beyond 4 GB, ImageJ writes one directory and lets the other images follow the first.
	size := int64(first.layout.RowBytes(first.width)) * int64(first.height)
	if len(images) == 1 && first.compression == compressNone && first.offsets.Int(0)+size*int64(n) <= first.src.Size() {
		for i := 1; i < n; i++ {
			next := *first
			next.shift = size * int64(i)
			images = append(images, &next)
		}
	}
	// Programs that cut an image out of a stack may leave its description.
	if len(images) < n && len(images) > 1 {
		return errStackCutOff
	}
	channels, stack := count("channels"), &Stack{Slices: count("slices"), Frames: count("frames"), Unit: values["unit"]}
	if channels*stack.Slices*stack.Frames != len(images) {
		channels, stack.Slices, stack.Frames = 1, len(images), 1
	}
	if x := first.dir[ifd.XResolution].Float(); x > 0 && stack.Unit != "" {
		stack.PixelWidth, stack.PixelHeight = 1/x, 1/cmp.Or(first.dir[ifd.YResolution].Float(), x)
	}
	stack.SliceSpacing, stack.FrameInterval = positive(values["spacing"]), positive(values["finterval"])*seconds(values["tunit"])
	// Labels name channels only if every page has the same.
	if labels := readLabels(first.dir); len(labels) == len(images) && first.layout.Samples == 1 &&
		slices.Equal(labels, slices.Repeat(labels[:channels], len(images)/channels)) {
		stack.ChannelNames = labels[:channels]
	}
	f.meta.Stack, f.pages = stack, slices.Collect(slices.Chunk(images, channels))
	return nil
}

// readLabels returns the first line of the label of each image.
func readLabels(dir ifd.Dir) (labels []string) {
	data, sizes := dir[ifd.IJMetadata].Data, dir[ifd.IJMetadataByteCounts]
	entry := 0
	next := func() []byte {
		part := data[:min(sizes.Int(entry), int64(len(data)))]
		data, entry = data[len(part):], entry+1
		return part
	}
	head := next()
	if len(head) < len(imageJMagic) {
		return nil
	}
	var order binary.ByteOrder = binary.BigEndian
	if string(head[:4]) != imageJMagic {
		order = binary.LittleEndian
	}
	for head = head[4:]; len(head) >= 8; head = head[8:] {
		for n := order.Uint32(head[4:]); n > 0 && entry < sizes.Len(); n-- {
			if part := next(); order.Uint32(head) == binary.BigEndian.Uint32([]byte(imageJLabels)) {
				text := make([]uint16, len(part)/2)
				_, _ = binary.Decode(part, order, text) // it fits
				label, _, _ := strings.Cut(string(utf16.Decode(text)), "\n")
				labels = append(labels, label)
			}
		}
	}
	return labels
}

// describeImageJ makes dir the first of a hyperstack with so many pages, and images to a page.
func describeImageJ(dir ifd.Dir, stack Stack, pages, channels int) {
	if stack.Slices < 1 || stack.Slices*stack.Frames != pages {
		stack.Slices, stack.Frames = pages, 1
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s1.54f\nimages=%d\nchannels=%d\nslices=%d\nframes=%d\nhyperstack=true\n", imageJPrefix, pages*channels, channels, stack.Slices, stack.Frames)
	if channels > 1 {
		text.WriteString("mode=grayscale\n")
	}
	if stack.Unit != "" {
		quoted := strconv.QuoteToASCII(stack.Unit)
		fmt.Fprintf(&text, "unit=%s\n", quoted[1:len(quoted)-1])
	}
	if stack.SliceSpacing > 0 {
		fmt.Fprintf(&text, "spacing=%g\n", stack.SliceSpacing)
	}
	if stack.FrameInterval > 0 {
		fmt.Fprintf(&text, "finterval=%g\n", stack.FrameInterval)
	}
	dir[ifd.ImageDescription] = ifd.Text(text.String())
	if stack.PixelWidth > 0 && stack.PixelHeight > 0 {
		setResolution(dir, 1/stack.PixelWidth, 1/stack.PixelHeight, 1)
	}
	if len(stack.ChannelNames) != channels {
		return
	}
	data := binary.BigEndian.AppendUint32([]byte(imageJMagic+imageJLabels), uint32(pages*channels))
	sizes := []int64{int64(len(data))}
	for _, name := range slices.Repeat(stack.ChannelNames, pages) {
		label := utf16.Encode([]rune(name))
		data, _ = binary.Append(data, binary.BigEndian, label) // its type has a fixed size
		sizes = append(sizes, int64(2*len(label)))
	}
	dir[ifd.IJMetadata], dir[ifd.IJMetadataByteCounts] = ifd.Field{Type: ifd.Byte, Data: data}, ifd.Ints(ifd.Long, sizes...)
}
