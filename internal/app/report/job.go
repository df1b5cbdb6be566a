package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html/template"
	"image"
	"io"
	"slices"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/internal/par"
	"imgsep/pipeline"
)

// Picture is an image and its name.
type Picture struct {
	Name  string
	Image *raster.Image
	// Link is the path of its file, relative to the page; "" for none.
	Link string
	// Size is that of its file if Image is a reduced copy.
	Size image.Point
}

// Job is what the page of one job shows. Whatever is not set is left out.
type Job struct {
	Name string
	// Record is that of a separation. Other jobs have only its Finding and Notes.
	pipeline.Record

	Inputs, Outputs, Truths []Picture
	// Meta gives the colour space of the pictures, and the names of their channels.
	Meta imgio.Metadata
	// Score compares Outputs with Truths, and Baseline compares Inputs with them.
	Score, Baseline *pipeline.Comparison

	// Kernels holds the blur of each output; that of an unchanged one is one pixel, and is not shown.
	Kernels []raster.Plane
	// Fields holds the picture of each output's blur if that varies over the frame. It is shown in place of the kernel.
	Fields  []raster.Plane
	Scatter *pipeline.Scatter
	// Projected says that each picture has the brightest of the pages of a stack.
	Projected bool

	// Index is the path of the batch's page, relative to this one. A job
	// that has one gets smaller pictures, since it is one of many.
	Index string
}

// The longest side of a picture on the page.
const (
	largeSide = 1400
	smallSide = 576
	// manyPictures is the most that a page shows large.
	manyPictures = 12
)

// Reduction returns by how much an image of the given shape may be reduced for a page, which is a large one or one of a batch.
func Reduction(shape raster.Shape, large bool) int {
	if large {
		return reduction(shape, largeSide)
	}
	return reduction(shape, smallSide)
}

// figure is one picture on the page.
type figure struct {
	ID, Name, Link, Detail string
	Source                 template.URL
	Width, Height          int
	// Before is the ID of the input that the slider sets against an output.
	Before  string
	picture *image.NRGBA
}

// scored is an output beside its truth.
type scored struct {
	Output, Truth, Errors *figure
	pipeline.Score
	Baseline *pipeline.Score
}

// Interference returns the SIR as text, or "" if there is none.
func (s scored) Interference() string {
	if s.SIR == nil {
		return ""
	}
	return fmt.Sprintf("%.1f", *s.SIR)
}

type jobView struct {
	Job
	Status                  status
	Inputs, Outputs, Truths []*figure
	Scored                  []scored
	// Unscored holds the outputs and truths that are in no pair.
	Unscored                   []*figure
	Mean                       *Score
	Brightened                 bool
	Matrix                     *matrix
	Kernels, Fields, Functions []*figure
	Plots                      []plot
}

// WriteJob writes the page of one job to w, as a single file.
func WriteJob(ctx context.Context, w io.Writer, job Job) error {
	view, err := newJobView(ctx, job)
	if err != nil {
		return err
	}
	return render(w, "job.html", view)
}

// WriteListed is WriteJob for a job of a batch, whose table also needs a thumbnail of the first input and the outputs.
func WriteListed(ctx context.Context, page, thumbnail io.Writer, job Job) error {
	view, err := newJobView(ctx, job)
	if err != nil {
		return err
	}
	shown := slices.Concat(view.Inputs[:min(len(view.Inputs), 1)], view.Outputs)
	return cmp.Or(render(page, "job.html", view), writeThumbnail(thumbnail, shown))
}

func newJobView(ctx context.Context, job Job) (*jobView, error) {
	view := &jobView{Job: job, Status: statusOf(job.Verdict), Plots: plots(job.Scatter)}
	view.Brightened = slices.ContainsFunc(job.Inputs, func(p Picture) bool { return isMeasurement(p.Image) })
	g := gallery{ctx: ctx, brighten: view.Brightened, side: largeSide}
	g.colour = imgio.Metadata{ICC: job.Meta.ICC, Gamma: job.Meta.Gamma, Chromaticities: job.Meta.Chromaticities}
	if job.Meta.Stack != nil {
		g.channelNames = job.Meta.Stack.ChannelNames
	}
	if job.Index != "" || countFigures(job.Inputs, job.Outputs, job.Truths) > manyPictures {
		g.side = smallSide
	}
	inputs, outputs, truths := g.add(job.Inputs), g.add(job.Outputs), g.add(job.Truths)
	view.Inputs, view.Outputs, view.Truths = slices.Concat(inputs...), slices.Concat(outputs...), slices.Concat(truths...)
	if len(job.Names) == len(view.Outputs) {
		for j, output := range view.Outputs {
			output.Name = fmt.Sprintf("%s (%s)", job.Names[j], output.Name)
		}
	}
	view.Matrix = newMatrix(job, view.Inputs, view.Outputs)
	view.pairForSlider()
	if err := view.pairWithTruths(&g, outputs, truths); err != nil {
		return nil, err
	}
	view.addBlur(&g)

	errs := make([]error, len(g.work))
	if err := par.Each(ctx, len(g.work), func(i int) { errs[i] = g.work[i]() }); err != nil {
		return nil, err
	}
	if err := cmp.Or(errs...); err != nil {
		return nil, fmt.Errorf("report: %w", err)
	}
	return view, nil
}

// addBlur gives the view the field or else the kernel of each output that was changed, and the function of each channel that was deconvolved.
func (v *jobView) addBlur(g *gallery) {
	for i, kernel := range v.Job.Kernels[:min(len(v.Job.Kernels), len(v.Job.Outputs))] {
		if name := v.Job.Outputs[i].Name; i < len(v.Job.Fields) && v.Job.Fields[i].Pix != nil {
			v.Fields = append(v.Fields, g.addKernel("the blur over the frame of "+name, "", v.Job.Fields[i]))
		} else if len(kernel.Pix) > 1 {
			v.Kernels = append(v.Kernels, g.addKernel(name, fmt.Sprintf("%d × %d", kernel.W, kernel.H), kernel))
		}
	}
	for c, ch := range v.Deconvolution {
		name := fmt.Sprint("channel ", c+1)
		if len(v.Outputs) == len(v.Deconvolution) {
			name = v.Outputs[c].Name
		}
		focal := ch.PSF[len(ch.PSF)/2]
		v.Functions = append(v.Functions, g.addKernel(name, fmt.Sprintf("%.1f × %.1f pixels", ch.Width[0], ch.Width[1]), focal))
		if len(ch.PSF) > 1 {
			side := raster.NewPlane(focal.W, len(ch.PSF))
			for z, p := range ch.PSF {
				copy(side.Row(z), p.Row(p.H/2))
			}
			v.Functions = append(v.Functions, g.addKernel("from the side", fmt.Sprintf("%.1f slices", ch.Width[2]), side))
		}
	}
}

// Shifted tells whether an output was moved onto its truth to be scored.
func (v *jobView) Shifted() bool {
	return slices.ContainsFunc(v.Scored, func(s scored) bool { return s.Shift != [2]float64{} })
}

// pairForSlider chooses the input that best shows what each output gained.
func (v *jobView) pairForSlider() {
	if len(v.Inputs) == 0 {
		return
	}
	for j, output := range v.Outputs {
		before := 0
		switch method := v.Mode.Method(); {
		case method.OwnFrames:
			before = j
		case method.Stack && v.Matrix != nil:
			before = v.Matrix.strongestRow(j)
		}
		output.Before = v.Inputs[min(before, len(v.Inputs)-1)].ID
	}
}

// pairWithTruths sets each truth beside its output. Outputs and truths hold the figures of each picture.
func (v *jobView) pairWithTruths(g *gallery, outputs, truths [][]*figure) error {
	v.Unscored = slices.Concat(v.Outputs, v.Truths)
	if v.Score == nil {
		return nil
	}
	for i, pair := range v.Score.Pairs {
		if pair.Layer >= len(outputs) || pair.Truth >= len(truths) {
			return errors.New("report: the score is not that of the job's outputs and truths")
		}
		s := scored{Output: outputs[pair.Layer][0], Truth: truths[pair.Truth][0], Score: pair.Score}
		s.Errors = g.addErrors(v.Job.Outputs[pair.Layer].Image, v.Job.Truths[pair.Truth].Image, pair.Score)
		if v.Baseline != nil && i < len(v.Baseline.Pairs) {
			s.Baseline = &v.Baseline.Pairs[i].Score
		}
		// A figure's picture is in the page once; an output that serves two truths is shown only by the first.
		if !slices.Contains(v.Unscored, s.Output) {
			s.Output = nil
		}
		v.Unscored = slices.DeleteFunc(v.Unscored, func(f *figure) bool { return f == s.Output || f == s.Truth })
		v.Scored = append(v.Scored, s)
	}
	v.Mean = &Score{PSNR: v.Score.PSNR, SSIM: v.Score.SSIM}
	if v.Baseline != nil {
		v.Mean.InputPSNR, v.Mean.InputSSIM = v.Baseline.PSNR, v.Baseline.SSIM
	}
	return nil
}
