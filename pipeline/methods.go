package pipeline

import (
	"context"
	"errors"
	"slices"

	"imgsep/pipeline/internal/burst"
	"imgsep/pipeline/internal/method"
	"imgsep/pipeline/internal/page"
	"imgsep/pipeline/internal/unmix"
)

// Mode says what kind of mixture the inputs are.
type Mode string

// The modes. The zero Mode chooses among Photo, Moving and Channels from the inputs.
const (
	Photo    Mode = "photo"
	Page     Mode = "page"
	Channels Mode = "channels"
	Stain    Mode = "stain"
	Moving   Mode = "moving"
)

type (
	// PhotoModel is what the method of Photo estimated.
	PhotoModel = unmix.PhotoModel
	// PageModel is that of Page.
	PageModel = page.Model
	// ChannelsModel is that of Channels and of Stain.
	ChannelsModel = unmix.ChannelsModel
	// MovingModel is that of Moving.
	MovingModel = burst.Record
)

// Record is what a separation found, in the form that result.json stores.
type Record struct {
	Mode Mode `json:"mode"`
	Finding
	// Mixing has a row for each input and a column for each layer, whose entry of largest size is 1 or -1.
	Mixing [][]float64 `json:"mixing"`
	// Names has one for each layer of dyes or stains.
	Names []string `json:"names,omitempty"`
	// Notes tell the user of choices that were made for them.
	Notes []string `json:"notes,omitempty"`
	// Information is set where the method unmixes patches.
	Information *Information `json:"information,omitempty"`
	Solvers     []Solver     `json:"solvers,omitempty"`
	// Deconvolution has an entry for each layer under Options.Deconvolve.
	Deconvolution []DeconvolvedChannel `json:"deconvolution,omitempty"`

	// What the mode's method estimated; only one is set.
	Photo    *PhotoModel    `json:"photo,omitempty"`
	Page     *PageModel     `json:"page,omitempty"`
	Channels *ChannelsModel `json:"channels,omitempty"`
	Moving   *MovingModel   `json:"moving,omitempty"`
}

// methods is the one table of methods. The command's help, its checks and the report all follow from it.
var methods = []Method{
	{
		Mode: Photo, About: "shots whose layers differ in weight, as when a polariser is turned",
		Calibrates: true, Denoises: true, denoise: 1, Memory: Memory{40e6, 2},
		fit: storing(unmix.FitPhotos, func(r *Record) **PhotoModel { return &r.Photo }),
	},
	{
		Mode: Page, About: "the front and back of a sheet whose print shows through",
		MaxInputs: 2, Layers: 2, OwnFrames: true, Memory: Memory{60e6, 2},
		fit: storing(page.Fit, func(r *Record) **PageModel { return &r.Page }),
	},
	{
		Mode: Channels, About: "a microscope's or spectral camera's stack, or one grey file a channel",
		Calibrates: true, Denoises: true, Stack: true, Memory: Memory{40e6, 0},
		Caption: Caption{Title: "Leak matrix", Meaning: "How much of each layer reaches each channel, where 1 is its own channel."},
		fit:     storing(unmix.FitDyes, func(r *Record) **ChannelsModel { return &r.Channels }),
	},
	{
		Mode: Stain, About: "one RGB image of a stained slide",
		MaxInputs: 1, Calibrates: true, Denoises: true, Stack: true, Colour: true, Memory: Memory{40e6, 0},
		Caption: Caption{Title: "Stain colours", Meaning: "How strongly each stain absorbs each colour, in optical density."},
		fit:     storing(unmix.FitStains, func(r *Record) **ChannelsModel { return &r.Channels }),
	},
	{
		Mode: Moving, About: "a clip, or 2 to 10 shots, taken through glass or a fence while moving a little",
		MaxInputs: burst.MaxShots, Layers: 2, Denoises: true, denoise: 1, Memory: Memory{150e6, 6},
		fit: storing(burst.Fit, movingModel),
	},
}

func movingModel(r *Record) **MovingModel { return &r.Moving }

// Methods returns the method of each Mode.
func Methods() []Method { return slices.Clone(methods) }

// Method returns the method of m, or the zero Method if there is none.
func (m Mode) Method() Method {
	for _, row := range methods {
		if row.Mode == m {
			return row
		}
	}
	return Method{}
}

// choose fits the method that suits inputs for which no mode is named.
func choose(ctx context.Context, request method.Request, opts Options) (*Fitted, error) {
	inputs := request.Inputs()
	if len(inputs) == 1 && inputs[0].Bands {
		return Channels.Method().run(ctx, request, opts)
	}
	moving, survey := Moving.Method(), burst.NewSurvey(inputs)
	if moving.fit = storing(survey.Fit, movingModel); moving.check(len(inputs), opts) == nil {
		request.Elsewhere = func(doubted bool) (bool, error) { return survey.Suits(ctx, doubted) }
	}
	fitted, err := Photo.Method().run(ctx, request, opts)
	if !errors.Is(err, method.ErrElsewhere) {
		return fitted, err
	}
	if fitted, err = moving.run(ctx, request, opts); err != nil {
		return nil, err
	}
	fitted.Notes = slices.Insert(fitted.Notes, 0, "A moving camera explains the shots better than a turning polariser, so the moving mode was used.")
	return fitted, nil
}
