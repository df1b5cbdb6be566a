package report

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/pipeline"
	"imgsep/samples"
)

// awkward is a legal file name that means something in HTML and in an address.
const awkward = `javascript:<b>été & "写真" #1 100%?`

func pictures(kind string, images ...*raster.Image) (all []Picture) {
	for i, m := range images {
		all = append(all, Picture{Name: fmt.Sprintf("%s-%d.png", kind, i+1), Image: m})
	}
	return all
}

// sampleJob returns a job that has everything, whose outputs are its truths with a little of each other left in.
func sampleJob(t testing.TB, size image.Point) Job {
	t.Helper()
	scene, err := samples.Reflection(t.Context(), size)
	if err != nil {
		t.Fatal(err)
	}
	layers, err := pipeline.Mix(t.Context(), scene.Truths, pipeline.MixOptions{Matrix: [][]float64{{1, 0.1}, {0.02, 1}}})
	if err != nil {
		t.Fatal(err)
	}
	job := Job{
		Name: "window", Mode: pipeline.Photo, Mixing: scene.Mixing, Notes: []string{"The shots were mixed in linear light."},
		Verdict: pipeline.Doubtful, Reason: "The layers still share some edges.", Advice: "Turn the polariser further between the shots.",
		Information: &pipeline.Information{Before: 1.25, After: 0.02}, Solvers: []pipeline.Solver{{Name: "FastICA fixed point", Iterations: 7, Converged: true}, {Name: "registration", Iterations: 30}},
		Inputs: pictures("shot", scene.Inputs...), Outputs: pictures("layer", layers...), Truths: pictures("truth", scene.Truths...),
		Kernels: []raster.Plane{{}, {W: 3, H: 3, Pix: []float32{0.1, 0, 0, 0, 0.6, 0.3, 0, 0, 0}}},
		Scatter: &pipeline.Scatter{},
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		a, b := float32(math.Pow(random.NormFloat64(), 3)), float32(math.Pow(random.NormFloat64(), 3))
		s := job.Scatter
		s.Observed, s.Whitened, s.Rotated = append(s.Observed, [2]float32{0.8*a + b, a + 0.3*b}), append(s.Whitened, [2]float32{2*a + b, 2*b - a}), append(s.Rotated, [2]float32{a, b})
	}
	var errs [2]error
	job.Score, errs[0] = pipeline.Compare(t.Context(), layers, scene.Truths, pipeline.CompareOptions{})
	job.Baseline, errs[1] = pipeline.Compare(t.Context(), scene.Inputs, scene.Truths, pipeline.CompareOptions{Reuse: true})
	if err := errors.Join(errs[:]...); err != nil {
		t.Fatal(err)
	}
	return job
}

func jobPage(t testing.TB, job Job) string {
	t.Helper()
	var page strings.Builder
	if err := WriteJob(t.Context(), &page, job); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func batchPage(t testing.TB, batch Batch) string {
	t.Helper()
	var page strings.Builder
	if err := WriteBatch(&page, batch); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func captures(pattern, page string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		all = append(all, match[1])
	}
	return all
}

func wantText(t *testing.T, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(page, text) {
			t.Errorf("the page lacks %q", text)
		}
	}
}

func TestJobPageShowsEverythingAndStandsAlone(t *testing.T) {
	job := sampleJob(t, image.Pt(96, 64))
	page := jobPage(t, job)
	wantText(t, page, "doubtful", job.Reason, job.Advice, job.Notes[0], "Whitened", ">0.32<",
		fmt.Sprintf("%.1f dB</b> from %.1f", job.Score.Pairs[1].PSNR, job.Baseline.Pairs[1].PSNR))
	addresses := captures(`(?:src|href)="([^"]{0,10})`, page)
	// Two each of inputs, layers, truths and error maps, and one kernel.
	if want := append([]string{"data:,"}, slices.Repeat([]string{"data:image"}, 9)...); !slices.Equal(addresses, want) {
		t.Errorf("the page refers to %q", addresses)
	}
	wantText(t, page, "<b>1.250</b> nats", "<b>0.020</b>", "FastICA fixed point</th><td>7</td><td>yes", "registration</th><td>30</td><td>no")
	if page != jobPage(t, job) {
		t.Error("two runs differ")
	}
}

func TestAFieldTakesThePlaceOfTheKernel(t *testing.T) {
	job := sampleJob(t, image.Pt(96, 64))
	job.Kernels, job.Fields = job.Kernels[:1], []raster.Plane{raster.NewPlane(45, 30)}
	page := jobPage(t, job)
	wantText(t, page, "The blur varies.", `width="45" height="30" alt="the blur over the frame of `+job.Outputs[0].Name+`"`)
	if strings.Contains(page, `class="kernels"`) {
		t.Error("the page shows the one kernel too")
	}
}

func TestInseparableJobShowsItsInputs(t *testing.T) {
	page := jobPage(t, Job{Verdict: pipeline.Inseparable, Inputs: pictures("shot", raster.New(9, 9, 1, raster.Uint8))})
	wantText(t, page, "inseparable", "shot-1.png")
	if strings.Contains(page, "<script") || strings.Contains(page, "came out") {
		t.Error("the page offers results that do not exist")
	}
}

func TestBandsGetAFigureEachAndALeakMatrix(t *testing.T) {
	scene, err := samples.Dyes(t.Context(), image.Pt(64, 64))
	if err != nil {
		t.Fatal(err)
	}
	page := jobPage(t, Job{Mode: pipeline.Channels, Mixing: scene.Mixing, Meta: imgio.Metadata{Stack: &imgio.Stack{ChannelNames: []string{"DAPI", "", "Cy3", "Cy5"}}},
		Inputs: pictures("stack", scene.Inputs...), Outputs: pictures("layer", scene.Truths...)})
	wantText(t, page, "Leak matrix", `alt="DAPI"`, `alt="channel 2"`, ">0.45<", `value="picture-7" data-before="picture-3"`)
}

func TestOddImages(t *testing.T) {
	holed := raster.New(8, 8, 1, raster.Float32)
	holed.F32[3] = float32(math.NaN())
	for _, m := range []*raster.Image{raster.New(1, 1, 3, raster.Uint8), raster.New(70000, 2, 1, raster.Uint16), raster.New(5, 5, 2, raster.Uint8), holed} {
		nan := [][2]float32{{0, 0}, {holed.F32[3], 1}}
		job := Job{Inputs: pictures("in", m), Outputs: pictures("out", m), Mixing: [][]float64{{-0.001}},
			Kernels: []raster.Plane{raster.NewPlane(3, 3)}, Scatter: &pipeline.Scatter{Observed: nan, Rotated: nan}}
		wantText(t, jobPage(t, job), ">0.00<", `class="dots" d=""`)
		var thumbnail bytes.Buffer
		if err := WriteListed(t.Context(), io.Discard, &thumbnail, job); err != nil {
			t.Fatal(err)
		}
		if config, err := jpeg.DecodeConfig(&thumbnail); err != nil || config.Width != (1+m.Channels/colours(m))*thumbnailSide {
			t.Errorf("thumbnail: %+v, %v", config, err)
		}
	}
}

func TestPreviewShowsFaintValuesAndHidesTransparentOnes(t *testing.T) {
	m := raster.New(3, 1, 1, raster.Uint16)
	m.Alpha = raster.New(3, 1, 1, raster.Uint8)
	m.U16, m.Alpha.U8 = []uint16{100, 4095, 200}, []uint8{255, 255, 0}
	got := imgio.FromImage(preview(m, 10, isMeasurement(m))).Channel(0).U8
	if !slices.Equal(got, []uint8{0, 255, 128}) {
		t.Errorf("got %v", got)
	}
}

func TestHeatMatchesItsLegend(t *testing.T) {
	got := heat(raster.Plane{W: 5, H: 1, Pix: []float32{0, 0.01, 0.04, 0.09, 0.5}}).U8
	var colours []string
	for i := range 5 {
		colours = append(colours, fmt.Sprintf("#%02x%02x%02x", got[i], got[5+i], got[10+i]))
	}
	wantText(t, batchPage(t, Batch{}), strings.Join(colours, ", "))
}

func TestBatchIsWorstFirst(t *testing.T) {
	with := func(v pipeline.Verdict) pipeline.Finding { return pipeline.Finding{Verdict: v} }
	page := batchPage(t, Batch{Rows: []Row{
		{Name: "unscored", Notes: []string{"12 pixels were filled in"}, Finding: with(pipeline.Separated)},
		{Name: "fine", Finding: with(pipeline.Separated), Score: &Score{PSNR: 45}},
		{Name: "poor", Finding: with(pipeline.Separated), Score: &Score{PSNR: 9}},
		{Name: "doubt", Finding: with(pipeline.Verdict(pipeline.Cautious)), Score: &Score{PSNR: 50}},
		{Name: "same", Finding: with(pipeline.Inseparable)},
		{Name: "broken", Error: "a.png is cut off"},
	}})
	if got := captures(`data-name="(\w+)"`, page); !slices.Equal(got, []string{"broken", "same", "doubt", "poor", "fine", "unscored"}) {
		t.Errorf("order %v", got)
	}
	wantText(t, page, "3 need attention", "3 separated", "1 failed", "a.png is cut off", "filled in", "<td>34.7</td><td>45.0</td><td>9.0</td>")
}

func TestNamesStayText(t *testing.T) {
	p := []Picture{{Name: awkward, Image: raster.New(4, 4, 1, raster.Uint8), Link: awkward}}
	finding := pipeline.Finding{Verdict: awkward, Reason: awkward, Advice: awkward}
	for _, page := range []string{
		jobPage(t, Job{Name: awkward, Finding: finding, Notes: []string{awkward}, Mixing: [][]float64{{1}}, Solvers: []pipeline.Solver{{Name: awkward}}, Inputs: p, Outputs: p, Index: awkward}),
		batchPage(t, Batch{Name: awkward, Rows: []Row{{Name: awkward, Finding: finding, Page: awkward, Thumbnail: awkward}, {Error: awkward}}}),
	} {
		if strings.Contains(page, "<b>été") || strings.Contains(page, `"写真"`) || strings.Contains(page, `href="javascript`) {
			t.Error("a name became markup")
		}
	}
}

func TestJobStopsWhenCancelled(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	var page bytes.Buffer
	if err := WriteJob(ended, &page, sampleJob(t, image.Pt(64, 64))); !errors.Is(err, context.Canceled) || page.Len() > 0 {
		t.Errorf("%v, after %d bytes", err, page.Len())
	}
}

func BenchmarkJobOfABatch(b *testing.B) {
	job := sampleJob(b, image.Pt(1155, 866))
	job.Index = "../report.html"
	for b.Loop() {
		b.ReportMetric(float64(len(jobPage(b, job))), "bytes")
	}
}
