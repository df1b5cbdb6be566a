package main

import (
	"io"
	"os"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// progress is a bar with the time left. A nil progress shows nothing.
type progress struct {
	*mpb.Bar
	finish func()
}

// showProgress starts a bar of total steps.
func (c *console) showProgress(label string, total int, counter decor.Decorator) *progress {
	if total == 0 {
		return nil
	}
	start := time.Now()
	left := decor.Any(func(s decor.Statistics) string {
		if s.Current == 0 {
			return "" // there is nothing yet to judge by
		}
		return (time.Since(start) / time.Duration(s.Current) * time.Duration(s.Total-s.Current)).Round(time.Second).String() + " left"
	})
	return c.show(total, mpb.BarStyle(), mpb.PrependDecorators(decor.Name(label+" "), counter), mpb.AppendDecorators(left))
}

// shareSteps is the total of a bar that shows a share.
const shareSteps = 1000

// showShare starts a bar for setShare.
func (c *console) showShare(label string) *progress {
	return c.showProgress(label, shareSteps, decor.Percentage())
}

// setShare stops short of the end, at which the bar would go before the files are in place.
func (p *progress) setShare(done float64) { p.set(min(int(done*shareSteps), shareSteps-1)) }

// showActivity starts a spinner with the time so far, for work that cannot tell how much is left.
func (c *console) showActivity(label string) *progress {
	return c.show(0, mpb.SpinnerStyle(), mpb.BarWidth(1), mpb.PrependDecorators(decor.Name(label)), mpb.AppendDecorators(decor.Elapsed(decor.ET_STYLE_GO)))
}

// show returns nil unless standard error is a terminal. Warnings appear above the progress until it is closed.
func (c *console) show(total int, style mpb.BarFillerBuilder, options ...mpb.BarOption) *progress {
	terminal := c.err
	if c.quiet || !isTerminal(terminal) {
		return nil
	}
	bars := mpb.New(mpb.WithOutput(terminal), mpb.WithWidth(40), mpb.WithRefreshRate(200*time.Millisecond))
	bar := bars.New(int64(total), style, append(options, mpb.BarRemoveOnComplete())...)
	c.err = bars
	return &progress{Bar: bar, finish: func() {
		bar.Abort(true)
		bars.Wait()
		c.err = terminal
	}}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (p *progress) set(done int) {
	if p != nil {
		p.SetCurrent(int64(done))
	}
}

func (p *progress) close() {
	if p != nil {
		p.finish()
	}
}
