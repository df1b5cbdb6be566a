// Package method is what every method of separation is given, and what it gives back.
package method

import (
	"errors"
	"fmt"
	"image"

	"imgsep/imgio/raster"
)

// Request is one separation to fit. Its images are valid, and its options are those that the method takes.
type Request struct {
	// Fields holds the inputs. Only a stack has more than one list of them: z-slices, time points or controls.
	Fields [][]*raster.Image
	// Streamed, if set, is the fields of a stack that are to be rendered. Fields then holds only windows of them, for the fit.
	Streamed []*raster.Tiled
	// Layers is the number of layers; zero finds it.
	Layers int
	// Mixing is a known mixing, whose order the layers keep.
	Mixing [][]float64
	// Names are those of the layers of Mixing, and ChannelNames those of a stack's channels, if they have any.
	Names, ChannelNames []string
	// Skip lists the channels of a stack to leave out, by name, number or range.
	Skip []string
	// Controls give the first layers of a stack, and Stains name all those of a slide.
	Controls []Control
	Stains   []string
	// Denoise scales the noise that is removed; zero gives the purely linear result.
	Denoise float64
	// Depth is the depth of the layers; zero is the method's own.
	Depth raster.Depth
	// Captures is what the camera said of each input, or nil.
	Captures []Capture
	// Elsewhere, if set, tells whether another method suits the inputs. A method that
	// suspects so may ask, and then returns ErrElsewhere. Doubted says that its own fit went badly.
	Elsewhere func(doubted bool) (bool, error)
}

// Capture is what a camera said of a shot. The zero value says nothing.
type Capture struct {
	Flash Flash
	// Exposure is proportional to the value that a given light gets: the time, times the sensitivity, over the square of the f-number.
	Exposure float64
}

// Flash says whether a flash fired.
type Flash int

// The states of a Flash.
const (
	FlashUnknown Flash = iota
	FlashOff
	FlashFired
)

// ErrElsewhere says that a method gives way to the one of Request.Elsewhere.
var ErrElsewhere = errors.New("another method suits these inputs")

// Inputs returns the images of the first field.
func (r Request) Inputs() []*raster.Image { return r.Fields[0] }

// Fit is a fitted model. An inseparable one has no Sources.
type Fit struct {
	Finding
	// Notes tell the user of choices that were made for them.
	Notes []string
	// Mixing has a row for each input and a column for each layer, whose largest entry is 1.
	Mixing [][]float64
	// Names has one for each layer of a stack.
	Names       []string
	Information *Information
	Solvers     []Solver
	Scatter     *Scatter

	// Sources give the layers, in order. In a stack each gives one field, as one image whose bands are the layers.
	Sources []*raster.Tiled
	// Covered holds, for each of Sources, the area that every input covers. Nil is all of it.
	Covered []image.Rectangle
	// Pictures, if set, turns a field of a stack into the layers to show, in place of its bands.
	Pictures func(field *raster.Tiled) *raster.Tiled
}

// Information is the multi-information, in nats a sample, of the patches that a fit used. Independent layers have none.
type Information struct {
	// Before is that of the mixtures, and After that of the layers.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Solver tells how one iterative step of a fit ended.
type Solver struct {
	Name       string `json:"name"`
	Iterations int    `json:"iterations"`
	// Converged says that it met its tolerance before its limit of iterations.
	Converged bool `json:"converged"`
}

// Scatter holds the first two coordinates of the same patches as observed, whitened and rotated.
type Scatter struct {
	Observed, Whitened, Rotated [][2]float32
}

// Area is a rectangle of pixels.
type Area struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

// AreaOf returns r in the form that a record stores.
func AreaOf(r image.Rectangle) Area { return Area{r.Min.X, r.Min.Y, r.Dx(), r.Dy()} }

// InputError says which input cannot be used, so that a caller can name its file.
type InputError struct {
	Input  int // its index
	Reason string
}

func (e *InputError) Error() string { return fmt.Sprintf("input %d %s", e.Input+1, e.Reason) }

// FieldError says which image of a stack cannot be used, so that a caller can name its file.
type FieldError struct {
	Field, Input int // its indices
	Reason       string
}

func (e *FieldError) Error() string {
	return fmt.Sprintf("input %d of field %d %s", e.Input+1, e.Field+1, e.Reason)
}
