package unmix

import (
	"cmp"
	"context"
	"image"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
	"imgsep/pipeline/internal/camera"
	"imgsep/pipeline/internal/method"
	"imgsep/pipeline/internal/solve"
)

// FitDyes fits the leaks between the channels of a stack. Its layers are floats unless the request names a depth.
func FitDyes(ctx context.Context, request method.Request, earlier *ChannelsModel) (*method.Fit, *ChannelsModel, error) {
	request.Depth = cmp.Or(request.Depth, raster.Float32)
	return fitSpecimen(ctx, request, earlier, false)
}

// FitStains fits the colours of a slide's stains. Unless the request asks for floats, each layer is shown as the slide with that stain alone.
func FitStains(ctx context.Context, request method.Request, earlier *ChannelsModel) (*method.Fit, *ChannelsModel, error) {
	depth, pictured := cmp.Or(request.Depth, request.Inputs()[0].Depth), request.Depth != raster.Float32
	request.Depth = raster.Float32
	fit, record, err := fitSpecimen(ctx, request, earlier, true)
	if err == nil && pictured {
		mixing := fit.Mixing
		fit.Pictures = func(amounts *raster.Tiled) *raster.Tiled { return pictures(amounts, mixing, depth) }
	}
	return fit, record, err
}

// specimen is what the front ends of dyes and stains share. Its values are linear, and its noise is that of photons.
type specimen struct {
	stack
	earlier *ChannelsModel
	// observe sets the detectors, the record and the notes on it. screen sets rank, the number of layers that show above the noise.
	detectors []detector
	record    *ChannelsModel
	notes     []string
	rank      int
	// foreign is the share of a slide's sample that was left out as marker pen or the like.
	foreign float64
}

func fitSpecimen(ctx context.Context, request method.Request, earlier *ChannelsModel, stained bool) (*method.Fit, *ChannelsModel, error) {
	if earlier != nil && request.Skip == nil {
		request.Skip = each(earlier.Skipped, strconv.Itoa)
	}
	stack, err := newStack(request, stained)
	if err != nil {
		return nil, nil, err
	}
	s := &specimen{stack: stack, earlier: earlier}
	front, known, err := s.prepare(&request)
	if err != nil && earlier != nil {
		return nil, nil, notApplicable(err)
	} else if err != nil {
		return nil, nil, err
	}
	found, err := estimateMixing(ctx, front, known)
	if err != nil {
		return nil, nil, err
	}
	fit := found.Fit
	if found.model == nil {
		return &fit, nil, nil
	}
	if s.record.Saturated, err = s.saturatedShares(ctx); err != nil {
		return nil, nil, err
	}
	meanShift := summary(each(s.detectors, func(d detector) solve.Result { return d.meanShift }))
	fit.Mixing, fit.Solvers = found.model.Mixing, append(meanShift.Report("background mean shift"), fit.Solvers...)
	fit.Notes = slices.Concat(s.notes, s.record.notes(found.model.layers(), s.kept, request))
	err = s.render(ctx, request, &fit)
	if stained {
		fit.Names = layerNames(slices.Concat(request.Names, fit.Names), nameColours(fit.Mixing))
		return &fit, s.record, err
	}
	home := pick(s.kept, homeChannels(fit.Mixing))
	fit.Names, fit.Mixing = layerNames(request.Names, pick(s.labels, home)), withSkipped(stack, fit.Mixing, make([]float64, len(home)))
	s.record.complete(stack, len(home))
	if s.record.Home = each(home, func(c int) int { return c + 1 }); earlier != nil && slices.Equal(earlier.Skipped, s.record.Skipped) {
		s.record.Intervals, s.record.Undetermined = earlier.Intervals, earlier.Undetermined
		if len(earlier.Undetermined) > 0 && fit.Finding == separated {
			fit.Finding = method.Doubt("The calibration could not settle some of its leaks, so they were left in here too.", adviseControls)
		}
	}
	return &fit, s.record, err
}

// prepare checks request, and returns the frontEnd that suits it and what it knows. Controls become its Mixing and Names.
func (s *specimen) prepare(request *method.Request) (front frontEnd, known prior, err error) {
	stains, err := findStains(request.Stains)
	if err != nil {
		return nil, known, err
	}
	asked := *request
	if front = (&dyes{specimen: s, controls: request.Controls, layers: request.Layers}); s.stained {
		front, asked.Layers = &slide{specimen: s, stains: stains, asked: stains != nil}, cmp.Or(len(stains), request.Layers)
	}
	if len(request.Controls) > 0 {
		request.Names, asked.Layers = each(request.Controls, controlName), 0
		if request.Mixing, err = controlMixing(s.stack, request.Controls, request.Layers); err != nil {
			return nil, known, err
		}
	}
	// A mixing may have rows for the channels that are left out.
	if asked.Mixing = request.Mixing; len(asked.Mixing) == len(s.labels) {
		asked.Mixing = pick(asked.Mixing, s.kept)
	}
	switch known, err = newPrior(asked, s.channels(), "channels"); {
	case err != nil:
	case s.earlier != nil:
		err = s.earlier.check(s.stack)
	case request.Mixing == nil && !s.stained:
		err = s.checkNoneEmpty(len(request.Inputs()))
	}
	return front, known, err
}

// render adds to fit an image for each field, whose bands are the layers. A layer is what
// it adds to the channel where it is strongest: a stored value, or an optical density.
func (s *specimen) render(ctx context.Context, request method.Request, fit *method.Fit) error {
	// unit is the value of a layer that reads as 1.
	n, unit, tileHeight := s.channels(), s.white(), halo
	scale, pedestal := slices.Repeat([]float32{1}, n), make([]float32, n)
	if request.Denoise > 0 {
		scale, pedestal = s.photonCounts(unit)
		tileHeight = 128
	}
	largest, counts := vec.Max(scale), dense(fit.Mixing)
	counts.Apply(func(c, _ int, v float64) float64 { return v * float64(scale[c]/largest) }, counts)
	u, err := newUnmixer(&Model{Mixing: rows(counts)}, image.Pt(1, 1), 1)
	if err != nil {
		return err
	}
	var encodings []encoding
	for j, weights := range invert(counts) {
		ground := -float32(vec.Dot(weights, pedestal)) / largest
		if s.record.Inked {
			ground += s.record.zero(floats.MaxIdx(column(fit.Mixing, j)))
		}
		encodings = append(encodings, encoding{scale: 1 / (largest * unit), offset: ground / unit})
	}
	var noiseFit solve.Result
	for _, field := range s.rendered(request.Streamed) {
		shape := field.shape.With(u.layers, request.Depth)
		shape.Bands, shape.White = true, unit
		r := &renderer{unmixer: u, encodings: encodings, shapes: []raster.Shape{shape}}
		r.newReader = func() reader { return s.newReader(field.newFetch(), fit.Mixing, scale, pedestal) }
		if request.Denoise > 0 {
			// The root of a count of photons has even noise (Anscombe, 1948), as the encoded values of a photo have.
			if _, err := r.denoise(ctx, raster.Curve{Gamma: 2}, request.Denoise, camera.RoundingNoise()); err != nil {
				return err
			}
		}
		fit.Sources, noiseFit = append(fit.Sources, field.tiled(r, tileHeight)), noiseFit.And(r.noiseFit)
	}
	fit.Solvers = append(fit.Solvers, noiseFit.Report(noiseSolver)...)
	return nil
}

// photonCounts returns the scale and pedestal that turn each channel into a count of
// photons, which is equal to its own variance, as a share of the largest count.
func (s *specimen) photonCounts(unit float32) (scale, pedestal []float32) {
	gains := each(s.detectors, func(d detector) float64 {
		span := max(d.top-d.Dark, 1e-6*float64(unit))
		return max(d.Gain, d.Floor/span, 1e-8*span) // noise that does not rise is that of a large pedestal
	})
	most := float32(1)
	for c, d := range s.detectors {
		gain := max(gains[c], slices.Max(gains)/mostUnequal)
		scale, pedestal = append(scale, float32(1/gain)), append(pedestal, float32(d.Variance(s.record.zero(c))/(gain*gain)))
		most = max(most, scale[c]*float32(d.top-d.Dark)+pedestal[c])
	}
	vec.Scale(scale, scale, 1/most)
	vec.Scale(pedestal, pedestal, 1/most)
	return scale, pedestal
}

// newReader returns a reader of what the layers add to the channels of a field, times scale plus pedestal.
func (s *specimen) newReader(fetch fetch, mixing [][]float64, scale, pedestal []float32) reader {
	spare := desaturator{mixing: dense(mixing), predictors: map[uint64][][]float32{}}
	return func(area image.Rectangle, arena *raster.Arena) [][]raster.Plane {
		field, at := fetch(area, arena)
		planes := arena.Planes(len(field), area.Dx(), area.Dy())
		var saturated []uint64
		for c, p := range planes {
			if s.read(p, field[c], at); len(mixing[0]) < len(field) && !s.stained {
				saturated = markSaturated(saturated, p.Pix, c, s.detectors[c].ceiling)
			}
			vec.AddScalar(p.Pix, p.Pix, -s.record.zero(c))
		}
		spare.apply(planes, saturated)
		for c, p := range planes {
			if scale[c] != 1 || pedestal[c] != 0 {
				vec.Affine(p.Pix, p.Pix, scale[c], pedestal[c])
			}
		}
		return [][]raster.Plane{planes}
	}
}

// pictures returns how a slide would look on white with each stain alone, given the amounts of all as bands.
func pictures(amounts *raster.Tiled, mixing [][]float64, depth raster.Depth) *raster.Tiled {
	shape := amounts.Layers[0].With(len(mixing), depth)
	shape.Bands = false
	return amounts.Map(func(dst, src []*raster.Image, arena *raster.Arena) {
		light := arena.Plane(src[0].Width, src[0].Height)
		for stain, picture := range dst {
			for c, colour := range mixing {
				src[0].Read(light, stain, image.Point{}, nil)
				vec.Scale(light.Pix, light.Pix, float32(-math.Ln10*colour[stain]))
				vec.Clamp(light.Pix, light.Pix, -30, 0)
				vec.Exp(light.Pix, light.Pix)
				picture.Write(light, c, image.Point{}, picture.Bounds(), nil)
			}
		}
	}, slices.Repeat([]raster.Shape{shape}, len(mixing[0]))...)
}
