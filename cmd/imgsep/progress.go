package main

import (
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

// showProgress starts a bar of total steps if standard error is a terminal. Warnings appear above it until it is closed.
func (c *console) showProgress(label string, total int, counter decor.Decorator) *progress {
	terminal, ok := c.err.(*os.File)
	if c.quiet || total == 0 || !ok || !term.IsTerminal(int(terminal.Fd())) {
		return nil
	}
	bars := mpb.New(mpb.WithOutput(terminal), mpb.WithWidth(40), mpb.WithRefreshRate(200*time.Millisecond))
	bar := bars.AddBar(int64(total), mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Name(label+" "), counter),
		mpb.AppendDecorators(decor.AverageETA(decor.ET_STYLE_GO), decor.Name(" left")))
	c.err = bars
	return &progress{Bar: bar, finish: func() {
		bar.Abort(true)
		bars.Wait()
		c.err = terminal
	}}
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
