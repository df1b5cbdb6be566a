package report

import (
	"context"
	"flag"
	"fmt"
	"image"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"imgsep/pipeline"
)

var screenshots = flag.String("screenshots", "", "a folder in which to keep pictures of the pages")

// tab is a page in a headless browser.
type tab struct {
	*testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) tab {
	t.Helper()
	var path string
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
		}
	}
	if path == "" {
		t.Skip("no chromium on the PATH, so the pages are not tested in a browser")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute) // the browser must outlive t.Context to close in order
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func evaluate[T any](b tab, script string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", script, err)
	}
	return value
}

// expect checks the value of a script, as text. The script may use $ and $$ to select elements.
func (b tab) expect(script, want string) {
	b.Helper()
	const prelude = `(async ($ = s => document.querySelector(s), $$ = s => [...document.querySelectorAll(s)]) => String(await (%s)))()`
	if got := evaluate[string](b, fmt.Sprintf(prelude, script)); got != want {
		b.Errorf("%s is %q, want %q", script, got, want)
	}
}

// look checks that the page fits a phone and a desk, and keeps pictures of it if asked to.
func (b tab) look(name string) {
	b.Helper()
	for _, width := range []int64{360, 1280} {
		b.do(chromedp.EmulateViewport(width, 900))
		b.expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
		if *screenshots == "" {
			continue
		}
		b.do(chromedp.EmulateViewport(width, min(evaluate[int64](b, `document.body.scrollHeight`), 3200)))
		shot, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		if err == nil {
			err = os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width)), shot, 0o644)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

// writeSite writes a batch of 1,000 jobs, which share one page and one thumbnail, and returns its address.
func writeSite(t *testing.T) string {
	t.Helper()
	job := sampleJob(t, image.Point{})
	job.Index = "index.html"
	var page, thumbnail strings.Builder
	if err := WriteListed(t.Context(), &page, &thumbnail, job); err != nil {
		t.Fatal(err)
	}
	name := strings.NewReplacer(":", "", "<", "", ">", "", `"`, "", "?", "").Replace(awkward) // legal on any system
	batch := Batch{Name: "holiday"}
	batch.Rows = []Row{{Name: awkward, Error: "b.png is cut off after 5000 bytes"}}
	for i := 1; i < 1000; i++ {
		row := Row{Name: fmt.Sprint("IMG_", i), Verdict: pipeline.Separated, Seconds: 0.1, Page: name + ".html", Thumbnail: name + ".jpg"}
		row.Score = &Score{PSNR: 20 + float64(i*7%1000)/25, SSIM: 0.99, InputPSNR: 22}
		if i%400 == 0 {
			row.Finding = job.Finding
		}
		batch.Rows = append(batch.Rows, row)
	}
	dir := t.TempDir()
	for file, content := range map[string]string{"index.html": batchPage(t, batch), name + ".html": page.String(), name + ".jpg": thumbnail.String()} {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Join(dir, "index.html"))}).String()
}

func TestPagesInABrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	b := openBrowser(t)
	b.do(chromedp.Navigate(writeSite(t)))
	b.look("batch")
	const shown = `$$("#jobs tbody tr:not([hidden]) bdi").map(e => e.textContent)`
	b.expect(shown+`.length`, "1000")
	b.expect(shown+`.slice(0, 4)`, awkward+",IMG_800,IMG_400,IMG_143")
	b.expect(`$("#jobs img").decode().then(() => $("#jobs img").naturalHeight)`, fmt.Sprint(thumbnailSide))

	b.do(chromedp.Click(chromedp.CSS(`button[value=name]`)))
	b.expect(shown+`.slice(8, 10)`, "IMG_9,IMG_10")
	b.do(chromedp.Click(chromedp.CSS(`button[value=psnr]`)), chromedp.Click(chromedp.CSS(`button[value=psnr]`)))
	b.expect(shown+`.filter((_, i) => i % 999 === 0)`, "IMG_857,"+awkward)
	b.do(chromedp.Click(chromedp.CSS(`button[value=doubtful]`)))
	b.expect(shown, "IMG_400,IMG_800")
	b.do(chromedp.SendKeys(chromedp.CSS(`#search`), "img_8"))
	b.expect(shown, "IMG_800")

	b.do(chromedp.Navigate(evaluate[string](b, `document.querySelector("#jobs a").href`)))
	b.look("job")
	b.expect(`$$("img").filter(i => i.naturalWidth > 0).length`, "11")
	b.expect(`[$("#before").src === $("[alt='shot-1.png']").src, $("#after").src === $("[alt='layer-1.png']").src]`, "true,true")
	box := evaluate[struct{ X, Y, Width float64 }](b, `document.querySelector(".frame").getBoundingClientRect().toJSON()`)
	b.do(chromedp.MouseClickXY(box.X+box.Width/4, box.Y+20))
	b.expect(`getComputedStyle($("#before")).clipPath`, "inset(0px 75% 0px 0px)")
	b.do(chromedp.SendKeys(chromedp.CSS(`#split`), kb.ArrowRight), chromedp.SendKeys(chromedp.CSS(`#choose-after`), kb.ArrowDown))
	b.expect(`getComputedStyle($("#before")).clipPath`, "inset(0px 74.5% 0px 0px)")
	b.expect(`$("#after").src === $("[alt='layer-2.png']").src`, "true")

	b.do(chromedp.Navigate(evaluate[string](b, `document.querySelector("nav a").href`)))
	b.expect(`$("h1").textContent`, "holiday")
}
