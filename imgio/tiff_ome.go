package imgio

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// omeXML is what is used of https://www.openmicroscopy.org/Schemas/OME/2016-06.
type omeXML struct {
	UUID   string      `xml:",attr"`
	Series []omePixels `xml:"Image>Pixels"`
}

type omePixels struct {
	DimensionOrder      string `xml:",attr"`
	SizeC, SizeZ, SizeT int    `xml:",attr"`

	PhysicalSizeX, PhysicalSizeXUnit string `xml:",attr"`
	PhysicalSizeY, PhysicalSizeYUnit string `xml:",attr"`
	PhysicalSizeZ, PhysicalSizeZUnit string `xml:",attr"`
	TimeIncrement, TimeIncrementUnit string `xml:",attr"`

	Channel []struct {
		Name, Fluor string `xml:",attr"`
	}
	TiffData []struct {
		FirstC, FirstZ, FirstT int  `xml:",attr"`
		IFD, PlaneCount        *int `xml:",attr"`
		UUID                   string
	}
}

// omePlane is a place in a stack: channel, slice and frame.
type omePlane [3]int

const errSeries refusal = "it holds several series of images: save each as a file, as with `bfconvert FILE series%s.ome.tif`"

func isOME(description string) bool {
	return strings.HasPrefix(description, "<") && strings.HasSuffix(strings.TrimSpace(description), "OME>")
}

func (f *tiffFile) arrangeOME(images []*tiffImage, description string) error {
	var ome omeXML
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(description, "µ"))) // the one letter that writers get wrong
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	if err := decoder.Decode(&ome); err != nil {
		return fmt.Errorf("its OME description is damaged: %w", err)
	}
	for _, series := range ome.Series {
		planes, err := series.planes(images, ome.UUID)
		switch {
		case err != nil:
			return err
		case len(planes) == 0: // it lies in other files
		case f.pages != nil:
			return errSeries
		default:
			if err := f.takeSeries(series, planes); err != nil {
				return err
			}
		}
	}
	if f.pages == nil { // the description is in a companion file
		f.pages, f.meta.Stack = slices.Collect(slices.Chunk(images, 1)), &Stack{Slices: len(images), Frames: 1}
	}
	return nil
}

// planes returns the images of the series that lie in the file with the given identifier.
func (p omePixels) planes(images []*tiffImage, file string) (map[omePlane]*tiffImage, error) {
	bounded := func(n int) int { return min(max(n, 1), 1<<20) }
	size := omePlane{bounded(p.SizeC / images[0].layout.Samples), bounded(p.SizeZ), bounded(p.SizeT)}
	var stride omePlane
	total, order := 1, []int{0, 1, 2}
	slices.SortStableFunc(order, func(a, b int) int {
		return strings.IndexByte(p.DimensionOrder, "CZT"[a]) - strings.IndexByte(p.DimensionOrder, "CZT"[b])
	})
	for _, axis := range order {
		stride[axis], total = total, total*size[axis]
	}
	planes, used := map[omePlane]*tiffImage{}, 0
	for _, data := range p.TiffData {
		if id := strings.TrimSpace(data.UUID); id != "" && file != "" && id != file {
			continue
		}
		at, count := 0, min(len(images), total)
		if data.IFD != nil {
			at, count = *data.IFD, 1
		}
		if data.PlaneCount != nil {
			count = *data.PlaneCount
		}
		if used += count; at < 0 || count < 0 || count > len(images)-at || used > len(images) {
			return nil, errStackCutOff
		}
		start := data.FirstC*stride[0] + data.FirstZ*stride[1] + data.FirstT*stride[2]
		for i := range count {
			n := start + i
			planes[omePlane{n / stride[0] % size[0], n / stride[1] % size[1], n / stride[2] % size[2]}] = images[at+i]
		}
	}
	return planes, nil
}

// takeSeries makes a stack of planes, which may be the part of a series that one file of a set holds.
func (f *tiffFile) takeSeries(p omePixels, planes map[omePlane]*tiffImage) error {
	var axes [3][]int
	for axis := range axes {
		seen := map[int]bool{}
		for plane := range planes {
			seen[plane[axis]] = true
		}
		axes[axis] = slices.Sorted(maps.Keys(seen))
	}
	if len(axes[0])*len(axes[1])*len(axes[2]) != len(planes) {
		return errStackCutOff
	}
	for _, t := range axes[2] {
		for _, z := range axes[1] {
			var page []*tiffImage
			for _, c := range axes[0] {
				page = append(page, planes[omePlane{c, z, t}])
			}
			f.pages = append(f.pages, page)
		}
	}
	stack := &Stack{Slices: len(axes[1]), Frames: len(axes[2]), FrameInterval: positive(p.TimeIncrement) * seconds(p.TimeIncrementUnit)}
	stack.PixelWidth, stack.PixelHeight = microns(p.PhysicalSizeX, p.PhysicalSizeXUnit), microns(p.PhysicalSizeY, p.PhysicalSizeYUnit)
	if stack.SliceSpacing = microns(p.PhysicalSizeZ, p.PhysicalSizeZUnit); stack.PixelWidth > 0 || stack.SliceSpacing > 0 {
		stack.Unit = "µm"
	}
	var names []string
	for _, c := range axes[0] {
		if c >= 0 && c < len(p.Channel) {
			names = append(names, cmp.Or(p.Channel[c].Name, p.Channel[c].Fluor))
		}
	}
	if len(names) == len(axes[0])*f.pages[0][0].layout.Samples && slices.Max(names) != "" {
		stack.ChannelNames = names
	}
	f.meta.Stack = stack
	return nil
}

// microns converts a length, and gives 0 for a unit that is none, such as pixels.
func microns(value, unit string) float64 {
	return positive(value) * map[string]float64{"": 1, "µm": 1, "μm": 1, "um": 1, "pm": 1e-6, "Å": 1e-4, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6, "in": 25400}[unit]
}
