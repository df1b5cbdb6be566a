package main

import (
	"fmt"
	"image"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
)

// goal is a claim about whole processes, with the figures that decide it.
type goal struct {
	name       string
	measure    func(*bench) ([]figure, error)
	needsPeers bool
}

var goals = []goal{
	{name: "start-up", measure: (*bench).startUp},
	{name: "demo", measure: (*bench).demo},
	{name: "batch-cores", measure: (*bench).batchCores},
	{name: "batch-memory", measure: (*bench).batchMemory},
	{name: "leaf", measure: (*bench).leaf},
	{name: "album", measure: (*bench).album},
	{name: "burst", measure: (*bench).burst},
	{name: "spectrum", measure: (*bench).spectrum, needsPeers: true},
	{name: "ica", measure: (*bench).signals, needsPeers: true},
}

func goalNames() (names []string) {
	for _, g := range goals {
		names = append(names, g.name)
	}
	return names
}

// figure is a measured value, and the bound on it, if it has one.
type figure struct {
	what            string
	value           float64
	atLeast, atMost float64
	// from gives the measurements behind it.
	from string
}

func (f figure) cells() []string {
	wanted, met := "", ""
	answers := map[bool]string{true: "yes", false: "NO"}
	if f.atLeast > 0 {
		wanted, met = fmt.Sprint("at least ", f.atLeast), answers[f.value >= f.atLeast]
	} else if f.atMost > 0 {
		wanted, met = fmt.Sprint("at most ", f.atMost), answers[f.value <= f.atMost]
	}
	return []string{f.what, strconv.FormatFloat(f.value, 'g', 4, 64), wanted, met, f.from}
}

func against(a, b usage) string { return fmt.Sprintf("%.2f s against %.2f s", a.seconds, b.seconds) }

// trial returns the named case at a goal's size, under --shrink.
func (b *bench) trial(name string, megapixels float64) trial {
	const least = 0.05
	return caseNamed(name).at(max(megapixels/float64(b.shrink), least))
}

// folder is trial for so many jobs, of which no fewer than the case's own remain under --shrink.
func (b *bench) folder(name string, megapixels float64, jobs int) trial {
	t := b.trial(name, megapixels)
	t.Jobs = max(t.Jobs, jobs/b.shrink)
	return t
}

// commands measures each of trials through the binary.
func (b *bench) commands(trials ...trial) (all []usage, err error) {
	all = make([]usage, len(trials))
	for i, t := range trials {
		if all[i], err = b.command(t); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (b *bench) startUp() ([]figure, error) {
	took := make([]float64, 21)
	for i := range took {
		u, err := b.process(nil, b.imgsep, "--version")
		if err != nil {
			return nil, err
		}
		took[i] = 1000 * u.seconds
	}
	slices.Sort(took)
	return []figure{{what: "milliseconds for --version", value: took[len(took)/2], atMost: 20, from: fmt.Sprint("median of ", len(took))}}, nil
}

func (b *bench) demo() ([]figure, error) {
	u, err := b.fastest(func(out string) (usage, error) { return b.process(nil, b.imgsep, "demo", "-o", out) })
	if err != nil {
		return nil, err
	}
	return []figure{{what: "seconds", value: u.seconds, from: fmt.Sprintf("%.0f MB", u.megabytes)}}, nil
}

func (b *bench) batchCores() ([]figure, error) {
	t := b.folder("batch", 1, 200)
	u, err := b.command(t)
	if err != nil {
		return nil, err
	}
	return []figure{{
		what: "200 pairs of 1 MP: percent of the cores busy", value: 100 * u.cpuSeconds / u.seconds / float64(runtime.GOMAXPROCS(0)), atLeast: 90,
		from: fmt.Sprintf("%.1f pairs a second, %.0f MB", float64(t.Jobs)/u.seconds, u.megabytes),
	}}, nil
}

// batchMemory takes small pairs by default, beside which whatever grows with the folder shows more.
func (b *bench) batchMemory() ([]figure, error) {
	megapixels := 0.05
	if b.all {
		megapixels = 1
	}
	u, err := b.commands(b.folder("batch", megapixels, 2000), b.folder("batch", megapixels, 200))
	if err != nil {
		return nil, err
	}
	return []figure{{
		what: fmt.Sprintf("peak memory for 2,000 pairs of %g MP over that for 200", megapixels), value: u[0].megabytes / u[1].megabytes, atMost: 1.2,
		from: fmt.Sprintf("%.0f MB against %.0f MB", u[0].megabytes, u[1].megabytes),
	}}, os.RemoveAll(u[0].out)
}

func (b *bench) leaf() ([]figure, error) {
	u, err := b.commands(b.trial("page", 20), b.trial("photo", 20))
	if err != nil {
		return nil, err
	}
	return []figure{{what: "time for a sheet of 20 MP over that for a pair", value: u[0].seconds / u[1].seconds, atMost: 3, from: against(u[0], u[1])}}, nil
}

func (b *bench) album() ([]figure, error) {
	t := b.folder("overlay", 12, 50)
	u, err := b.command(t)
	if err != nil {
		return nil, err
	}
	floor, err := b.floor(t)
	if err != nil {
		return nil, err
	}
	return []figure{
		{what: "overlay on 50 photos of 12 MP: time over the floor", value: u.seconds / floor.seconds, atMost: 1.5, from: against(u, floor)},
		{what: "its peak MB", value: u.megabytes, atMost: 1000},
	}, nil
}

func (b *bench) burst() ([]figure, error) {
	u, err := b.commands(b.trial("moving", 1), b.trial("moving", 12), b.trial("deblur", 1))
	if err != nil {
		return nil, err
	}
	small, large, deblurs := u[0], u[1], usage{seconds: 5 * u[2].seconds}
	return []figure{
		{what: "time for 5 shots of 1 MP over that for 5 deblurs", value: small.seconds / deblurs.seconds, atMost: 1, from: against(small, deblurs)},
		{what: "time for 5 shots of 12 MP over that at 1 MP", value: large.seconds / small.seconds, atMost: 12, from: against(large, small)},
		{what: "peak MB for 5 shots of 12 MP", value: large.megabytes, atMost: 1000},
	}, nil
}

func (b *bench) spectrum() ([]figure, error) {
	side := int(2048 / math.Sqrt(float64(b.shrink)))
	t := trial{Case: eightChannels.name, Size: image.Pt(side, side), Jobs: 1}
	ours, ourScores, err := b.scored(t, b.command, stack)
	if err != nil {
		return nil, err
	}
	peer, peerScores, err := b.scored(t, b.peer, "*")
	if err != nil {
		return nil, err
	}
	return []figure{{
		what: "8 channels of 2048 x 2048: times faster than FastICA", value: peer.seconds / ours.seconds, atLeast: 10,
		from: fmt.Sprintf("%s; %s dB against %s dB", against(ours, peer), decibels(ourScores.Result), decibels(peerScores.Result)),
	}}, nil
}
