package imgio

import (
	"bytes"
	"cmp"
	"maps"

	"imgsep/imgio/internal/ifd"
	"imgsep/imgio/internal/pixel"
)

// exifPrefix precedes the TIFF structure in JPEG files, and by mistake in some others.
const exifPrefix = "Exif\x00\x00"

// parseEXIF returns the main directory of EXIF data, or nil if it is damaged.
func parseEXIF(data []byte) ifd.Dir {
	r, err := ifd.NewReader(section(bytes.TrimPrefix(data, []byte(exifPrefix))))
	if err != nil {
		return nil
	}
	dir, _, _ := r.Dir(r.First) // damaged metadata does not spoil the image
	return dir
}

// takeEXIF takes orientation, resolution and the description of the shot from the main directory.
func (p *picture) takeEXIF(dir ifd.Dir) {
	p.orientation = pixel.Orientation(dir.Int(ifd.Orientation, 1))
	unit := map[int]float64{2: 1, 3: centimetres}[dir.Int(ifd.ResolutionUnit, 2)]
	p.meta.Resolution = cmp.Or(p.meta.Resolution, resolution(dir[ifd.XResolution].Float(), dir[ifd.YResolution].Float(), unit))
	if kept := shotFields(dir); len(kept) > 0 {
		p.meta.EXIF = ifd.Encode([]ifd.Dir{kept}, false)
	}
}

// shotFields returns the fields that stay true of a processed image. It leaves out all that
// describes the stored pixels, and all that can hold a preview of them, as maker notes do.
func shotFields(dir ifd.Dir) ifd.Dir {
	kept := ifd.Dir{}
	for _, tag := range []ifd.Tag{
		ifd.DocumentName, ifd.ImageDescription, ifd.Make, ifd.Model, ifd.Software, ifd.DateTime, ifd.Artist, ifd.Copyright,
		ifd.Rating, ifd.XPTitle, ifd.XPComment, ifd.XPAuthor, ifd.XPKeywords, ifd.XPSubject, ifd.ExifIFD, ifd.GPSIFD,
	} {
		if dir.Has(tag) {
			kept[tag] = dir[tag]
		}
	}
	shot := kept[ifd.ExifIFD].Sub
	maps.DeleteFunc(shot, func(tag ifd.Tag, f ifd.Field) bool {
		// Apart from the comment, the standard's own fields are short. A long one is a maker's block.
		return tag == ifd.MakerNote || tag == ifd.PixelXDimension || tag == ifd.PixelYDimension || tag == ifd.Padding ||
			len(f.Data) > 256 && tag != ifd.UserComment
	})
	if len(shot) == 0 {
		delete(kept, ifd.ExifIFD)
	}
	return kept
}

// directory returns the fields that carry m in a TIFF file or in EXIF data.
func (m Metadata) directory() ifd.Dir {
	dir := shotFields(parseEXIF(m.EXIF))
	dir[ifd.Orientation] = ifd.Ints(ifd.Short, 1)
	if m.Resolution.stated() {
		setResolution(dir, m.Resolution.X, m.Resolution.Y, 2)
	}
	return dir
}

func setResolution(dir ifd.Dir, x, y float64, unit int64) {
	dir[ifd.XResolution], dir[ifd.YResolution], dir[ifd.ResolutionUnit] = ifd.Ratio(x), ifd.Ratio(y), ifd.Ints(ifd.Short, unit)
}

// exif returns the EXIF data to write, or nil. The longest fields give way until it fits in limit bytes.
func (m Metadata) exif(limit int) []byte {
	if len(m.EXIF) == 0 {
		return nil
	}
	dir := m.directory()
	for longest := limit; ; longest /= 2 {
		if data := ifd.Encode([]ifd.Dir{dir}, false); len(data) <= limit {
			return data
		}
		for _, d := range []ifd.Dir{dir[ifd.ExifIFD].Sub, dir[ifd.GPSIFD].Sub, dir} {
			maps.DeleteFunc(d, func(_ ifd.Tag, f ifd.Field) bool { return len(f.Data) >= longest })
		}
	}
}
