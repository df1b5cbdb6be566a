package imgio

import (
	"cmp"
	"encoding/binary"
	"encoding/xml"
	"fmt"
	"image"
	"io"

	"imgsep/imgio/internal/ifd"
	"imgsep/imgio/raster"
)

// omeFile is a BigTIFF file whose tiles come in any order. Its directories, which are written last, stand first. By
// the OME-TIFF specification, each plane has one in the main chain, and its smaller levels are that one's SubIFDs.
type omeFile struct {
	levels
	w    io.WriterAt
	dirs []ifd.Dir
	end  int64
}

func newOMEFile(w io.WriterAt, l levels, pages int, meta Metadata, tag string) (*omeFile, error) {
	f := &omeFile{levels: l, w: w}
	for range pages * f.shape.Channels / f.samples() {
		dir := f.directory(0, meta)
		smaller := ifd.Field{Type: ifd.Long8}
		for level := 1; level < len(f.sizes); level++ {
			smaller.Subs = append(smaller.Subs, f.directory(level, meta))
			dir[ifd.SubIFDs] = smaller
		}
		f.dirs = append(f.dirs, dir)
	}
	description, err := xml.Marshal(f.describe(pages, meta))
	if f.dirs[0][ifd.ImageDescription] = ifd.Text(xml.Header + omeWarning + string(description)); tag != "" {
		f.dirs[0][ifd.Software] = ifd.Text(tagPrefix + tag)
	}
	f.end = int64(len(ifd.Encode(f.dirs, true)))
	return f, err
}

// samples returns how many channels share a directory.
func (f *omeFile) samples() int {
	if f.shape.Channels == 3 && !f.shape.Bands {
		return 3
	}
	return 1
}

func (f *omeFile) directory(level int, meta Metadata) ifd.Dir {
	plane := tiffPlanes{Shape: f.shape.With(f.samples(), 0)}
	plane.Width, plane.Height = f.sizes[level].X, f.sizes[level].Y
	scale := float64(int(1) << level)
	dir := plane.directory(Metadata{Resolution: Resolution{meta.Resolution.X / scale, meta.Resolution.Y / scale}})
	delete(dir, ifd.RowsPerStrip)
	dir[ifd.NewSubfileType], dir[ifd.Compression] = ifd.Ints(ifd.Long, int64(min(level, 1))), ifd.Ints(ifd.Short, compressDeflate)
	dir[ifd.TileWidth], dir[ifd.TileLength] = ifd.Ints(ifd.Long, int64(f.side)), ifd.Ints(ifd.Long, int64(f.side))
	dir[ifd.TileOffsets] = ifd.Field{Type: ifd.Long8, Data: make([]byte, 8*f.tiles(level))}
	dir[ifd.TileByteCounts] = ifd.Field{Type: ifd.Long, Data: make([]byte, 4*f.tiles(level))}
	return dir
}

// put appends the tile at corner. Data holds that of each of the page's planes, with the given lengths.
func (f *omeFile) put(page, level int, corner image.Point, data []byte, lengths []int) error {
	if _, err := f.w.WriteAt(data, f.end); err != nil {
		return err
	}
	tile := corner.Y/f.side*f.across(level) + corner.X/f.side
	for plane, length := range lengths {
		dir := f.dirs[page*len(lengths)+plane]
		if level > 0 {
			dir = dir[ifd.SubIFDs].Subs[level-1]
		}
		binary.BigEndian.PutUint64(dir[ifd.TileOffsets].Data[8*tile:], uint64(f.end))
		binary.BigEndian.PutUint32(dir[ifd.TileByteCounts].Data[4*tile:], uint32(length))
		f.end += int64(length)
	}
	return nil
}

func (f *omeFile) finish() error {
	_, err := f.w.WriteAt(ifd.Encode(f.dirs, true), 0)
	return err
}

const omeWarning = "<!-- This is OME-XML metadata, which gives the dimensions of the image. Edit it with care: see https://docs.openmicroscopy.org/latest/ome-model/ome-tiff/ -->"

// omeDocument is what is written of the schema. An attribute that is left out has its default: micrometres, and seconds.
type omeDocument struct {
	XMLName xml.Name `xml:"http://www.openmicroscopy.org/Schemas/OME/2016-06 OME"`
	Image   struct {
		ID     string `xml:",attr"`
		Pixels omePixelsOut
	}
}

type omePixelsOut struct {
	ID, DimensionOrder, Type                                   string  `xml:",attr"`
	BigEndian, Interleaved                                     bool    `xml:",attr"`
	SizeX, SizeY, SizeC, SizeZ, SizeT                          int     `xml:",attr"`
	PhysicalSizeX, PhysicalSizeY, PhysicalSizeZ, TimeIncrement float32 `xml:",attr,omitempty"`

	Channel  []omeChannel
	TiffData struct {
		IFD, PlaneCount int `xml:",attr"`
	}
}

type omeChannel struct {
	ID              string `xml:",attr"`
	SamplesPerPixel int    `xml:",attr"`
	Name            string `xml:",attr,omitempty"`
	// Color is red, green, blue and alpha, from the highest byte down.
	Color int32 `xml:",attr,omitempty"`
}

func (f *omeFile) describe(pages int, meta Metadata) (d omeDocument) {
	stack := cmp.Or(meta.Stack, &Stack{})
	p := omePixelsOut{
		ID: "Pixels:0", DimensionOrder: "XYCZT", BigEndian: true, Interleaved: f.samples() > 1,
		Type:  map[raster.Depth]string{raster.Uint8: "uint8", raster.Uint16: "uint16", raster.Float32: "float"}[f.shape.Depth],
		SizeX: f.shape.Width, SizeY: f.shape.Height, SizeC: f.shape.Channels, SizeZ: pages, SizeT: 1,
	}
	if stack.Slices*stack.Frames == pages {
		p.SizeZ, p.SizeT = stack.Slices, stack.Frames
	}
	x, y, z := stack.Microns()
	p.PhysicalSizeX = float32(cmp.Or(stated(x), stated(micronsAnInch/meta.Resolution.X)))
	p.PhysicalSizeY = float32(cmp.Or(stated(y), stated(micronsAnInch/meta.Resolution.Y)))
	p.PhysicalSizeZ, p.TimeIncrement = float32(stated(z)), float32(stated(stack.FrameInterval))
	p.TiffData.PlaneCount = len(f.dirs)
	p.Channel = make([]omeChannel, f.shape.Channels/f.samples())
	for c := range p.Channel {
		p.Channel[c] = omeChannel{ID: fmt.Sprint("Channel:0:", c), SamplesPerPixel: f.samples()}
	}
	for c, name := range perChannel(stack.ChannelNames, len(p.Channel)) {
		p.Channel[c].Name = name
	}
	for c, lut := range perChannel(stack.Display.LUTs, len(p.Channel)) {
		p.Channel[c].Color = int32(binary.BigEndian.Uint32([]byte{lut[0][255], lut[1][255], lut[2][255], 255}))
	}
	d.Image.ID, d.Image.Pixels = "Image:0", p
	return d
}
