package imgio

import "imgsep/imgio/raster"

// Stack describes the axes of a microscope's image.
type Stack struct {
	// Slices times Frames is the number of pages.
	Slices, Frames int
	// ChannelNames is empty or has a name for each channel.
	ChannelNames []string
	// PixelWidth, PixelHeight and SliceSpacing are in Unit, and zero if not stated.
	PixelWidth, PixelHeight, SliceSpacing float64
	Unit                                  string
	// FrameInterval is in seconds, and zero if not stated.
	FrameInterval float64
	// Optics is empty or has an entry for each channel. It is read from OME and LSM files, and not written.
	Optics []Optics
	// ValueUnit is what the samples measure, if stated.
	ValueUnit string
	// Info is ImageJ's free text about the acquisition.
	Info    string
	Display Display
}

// Microns returns PixelWidth, PixelHeight and SliceSpacing in micrometres, or zeros if Unit is no length.
func (s *Stack) Microns() (x, y, z float64) {
	unit := micronsIn(s.Unit)
	return s.PixelWidth * unit, s.PixelHeight * unit, s.SliceSpacing * unit
}

// Display is how a viewer shows the channels of a Stack. It changes no value.
type Display struct {
	// Mode is ImageJ's "composite" or "color", or empty for grey.
	Mode string
	// LUTs is empty or has the colours of each channel.
	LUTs []LUT
	// Ranges is empty or has, for each channel, the values that get the first and the last colour.
	// They are written only with samples of the depth RangeDepth.
	Ranges     [][2]float64
	RangeDepth raster.Depth
}

// LUT is a lookup table: the red, the green and the blue of 256 levels.
type LUT [3][256]uint8

// ramp returns the table that rises from black to a colour.
func ramp(colour [3]uint8) (lut LUT) {
	for c, top := range colour {
		for level := range lut[c] {
			lut[c][level] = uint8((level*int(top) + 127) / 255)
		}
	}
	return lut
}

var pureWhite = [3]uint8{255, 255, 255}

// tinted returns the display of channels in the given colours. White throughout says nothing.
func tinted(colours [][3]uint8) (d Display) {
	for _, colour := range colours {
		if d.LUTs = append(d.LUTs, ramp(colour)); colour != pureWhite {
			d.Mode = "composite"
		}
	}
	if d.Mode == "" {
		return Display{}
	}
	return d
}

// perChannel returns list if it has an entry for each of so many channels, and otherwise nil.
func perChannel[T any](list []T, channels int) []T {
	if len(list) != channels {
		return nil
	}
	return list
}
