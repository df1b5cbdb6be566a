package imgio

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"imgsep/imgio/internal/ifd"
)

// omeXML is what is used of https://www.openmicroscopy.org/Schemas/OME/2016-06.
type omeXML struct {
	UUID       string `xml:",attr"`
	Instrument []omeInstrument
	Image      []omeImage
}

type omeImage struct {
	Name              string `xml:",attr"`
	ObjectiveSettings omeObjectiveSettings
	Pixels            omePixels
	// planes are those that lie in this file, and first is one of them.
	planes map[omePlane]*tiffImage
	first  *tiffImage
}

type omePixels struct {
	DimensionOrder      string `xml:",attr"`
	SizeC, SizeZ, SizeT int    `xml:",attr"`

	PhysicalSizeX, PhysicalSizeXUnit string `xml:",attr"`
	PhysicalSizeY, PhysicalSizeYUnit string `xml:",attr"`
	PhysicalSizeZ, PhysicalSizeZUnit string `xml:",attr"`
	TimeIncrement, TimeIncrementUnit string `xml:",attr"`

	Channel []struct {
		omeLight
		Name, Fluor, Color string `xml:",attr"`
		SamplesPerPixel    int    `xml:",attr"`
	}
	TiffData []struct {
		FirstC, FirstZ, FirstT int  `xml:",attr"`
		IFD, PlaneCount        *int `xml:",attr"`
		UUID                   string
	}
}

// omePlane is a place in a stack: channel, slice and frame.
type omePlane [3]int

const omeAxes = "CZT"

func isOME(description string) bool {
	return strings.HasPrefix(description, "<") && strings.HasSuffix(strings.TrimSpace(description), "OME>")
}

// omeSeries returns the one series of a file that is no preview. Its description counts the images as listed.
func omeSeries(listed, images []*tiffImage, description string) (*series, error) {
	var ome omeXML
	decoder := xml.NewDecoder(strings.NewReader(repaired(description)))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	if err := decoder.Decode(&ome); err != nil {
		return nil, fmt.Errorf("its OME description is damaged: %w", err)
	}
	var here []omeImage
	left := len(listed)
	for _, m := range ome.Image {
		var err error
		if m.planes, err = m.Pixels.planes(listed, images[0].layout.Samples, ome.UUID, &left); err != nil {
			return nil, err
		}
		if len(m.planes) > 0 { // others lie in other files
			m.first = m.planes[slices.MinFunc(slices.Collect(maps.Keys(m.planes)), func(a, b omePlane) int { return slices.Compare(a[:], b[:]) })]
			here = append(here, m)
		}
	}
	if len(here) == 0 { // the description is in a companion file
		return newSeries(images, &Stack{}, axis{'Z', len(images)}), nil
	}
	if slices.ContainsFunc(here, func(m omeImage) bool { return !m.isAside() }) {
		here = slices.DeleteFunc(here, omeImage.isAside)
	}
	slices.SortStableFunc(here, func(a, b omeImage) int { return cmp.Compare(b.first.width, a.first.width) })
	if slices.ContainsFunc(here[1:], func(m omeImage) bool { return !m.isLevelOf(here[0]) }) {
		return nil, errSeries
	}
	s, err := here[0].Pixels.series(here[0].planes, here[0].ObjectiveSettings.objective(ome.Instrument))
	if err != nil {
		return nil, err
	}
	if s.slide = here[0].first.dir.Has(ifd.SubIFDs); len(here) > 1 {
		s.warn(smallerLeftOut)
	}
	return s, nil
}

var asideName = regexp.MustCompile(`(?i)(^|[^a-z])(thumbnail|label|macro|overview|preview)( image)?$`)

// isAside reports whether m is a picture that a scanner stores beside the specimen.
func (m omeImage) isAside() bool { return len(m.planes) <= 3 && asideName.MatchString(m.Name) }

// isLevelOf reports whether m can be a level of the pyramid of full: the same planes and the same field, in fewer pixels.
func (m omeImage) isLevelOf(full omeImage) bool {
	t, base := m.first, full.first
	factor := float64(base.width) / float64(t.width)
	slack := 1/float64(t.width) + 1/float64(t.height) // sizes are rounded
	near := func(ratio float64) bool { return math.Abs(ratio/factor-1) <= slack }
	// Writers state the true size of a level's pixels, or none, or repeat that of the full image.
	coarser := stated(microns(m.Pixels.PhysicalSizeX, m.Pixels.PhysicalSizeXUnit) / microns(full.Pixels.PhysicalSizeX, full.Pixels.PhysicalSizeXUnit))
	return t.smaller(base) && t.layout == base.layout && len(m.planes) == len(full.planes) &&
		near(float64(base.height)/float64(t.height)) && (coarser == 0 || coarser == 1 || near(coarser))
}

// order returns the indices in an omePlane of the axes, from the fastest to the slowest.
func (p omePixels) order() []int {
	order := []int{0, 1, 2}
	slices.SortStableFunc(order, func(a, b int) int {
		return strings.IndexByte(p.DimensionOrder, omeAxes[a]) - strings.IndexByte(p.DimensionOrder, omeAxes[b])
	})
	return order
}

// planes returns the images of the series that lie in the file with the given identifier, whose pixels have so many samples.
// It takes them from left, the number that no series has claimed.
func (p omePixels) planes(images []*tiffImage, samples int, file string, left *int) (map[omePlane]*tiffImage, error) {
	bounded := func(n int) int { return min(max(n, 1), 1<<20) }
	if len(p.Channel) > 0 {
		samples = cmp.Or(p.Channel[0].SamplesPerPixel, samples)
	}
	size := omePlane{bounded(p.SizeC / bounded(samples)), bounded(p.SizeZ), bounded(p.SizeT)}
	var stride omePlane
	total := 1
	for _, axis := range p.order() {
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
		if *left -= count; *left < 0 {
			return nil, errSeries
		}
		start := data.FirstC*stride[0] + data.FirstZ*stride[1] + data.FirstT*stride[2]
		for i := range count {
			if n := start + i; images[at+i] != nil {
				planes[omePlane{n / stride[0] % size[0], n / stride[1] % size[1], n / stride[2] % size[2]}] = images[at+i]
			}
		}
	}
	return planes, nil
}

// series makes a stack of planes, which may be the part of a series that one file of a set holds.
func (p omePixels) series(planes map[omePlane]*tiffImage, objective Optics) (*series, error) {
	var present [3][]int
	var along axes
	order := p.order()
	slices.Reverse(order)
	for _, d := range order {
		seen := map[int]bool{}
		for plane := range planes {
			seen[plane[d]] = true
		}
		present[d], along = slices.Sorted(maps.Keys(seen)), append(along, axis{omeAxes[d], len(seen)})
	}
	if along.count() != len(planes) {
		return nil, errStackCutOff
	}
	var images []*tiffImage
	for _, plane := range slices.SortedFunc(maps.Keys(planes), func(a, b omePlane) int {
		return cmp.Or(cmp.Compare(a[order[0]], b[order[0]]), cmp.Compare(a[order[1]], b[order[1]]), cmp.Compare(a[order[2]], b[order[2]]))
	}) {
		images = append(images, planes[plane])
	}
	stack := &Stack{FrameInterval: positive(p.TimeIncrement) * secondsIn(p.TimeIncrementUnit)}
	stack.PixelWidth, stack.PixelHeight = microns(p.PhysicalSizeX, p.PhysicalSizeXUnit), microns(p.PhysicalSizeY, p.PhysicalSizeYUnit)
	if stack.SliceSpacing = microns(p.PhysicalSizeZ, p.PhysicalSizeZUnit); stack.PixelWidth > 0 || stack.SliceSpacing > 0 {
		stack.Unit = micrometre
	}
	var names []string
	var colours [][3]uint8
	for _, c := range present[0] {
		if c < 0 || c >= len(p.Channel) {
			continue
		}
		stack.Optics = append(stack.Optics, p.Channel[c].through(objective))
		rgba, err := strconv.ParseInt(p.Channel[c].Color, 10, 64)
		if err != nil {
			rgba = -1 // white, the schema's default
		}
		names, colours = append(names, cmp.Or(p.Channel[c].Name, p.Channel[c].Fluor)), append(colours, [3]uint8{uint8(rgba >> 24), uint8(rgba >> 16), uint8(rgba >> 8)})
	}
	if cmp.Or(stack.Optics...) == (Optics{}) {
		stack.Optics = nil
	}
	if stack.Display = tinted(colours); cmp.Or(names...) != "" {
		stack.ChannelNames = names
	}
	return newSeries(images, stack, along...), nil
}

// microns converts a length, and gives 0 for a unit that is none, such as pixels.
func microns(value, unit string) float64 {
	return positive(value) * micronsIn(cmp.Or(unit, micrometre))
}
