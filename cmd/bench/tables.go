package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// table prints Markdown rows as they come, and its head before the first.
type table struct {
	out    io.Writer
	legend string
	// head holds the titles, each padded to the width of its column.
	head   []string
	rows   int
	failed int
}

// add prints a row. After an error, that follows the cells.
func (t *table) add(err error, cells ...string) {
	if t.rows++; t.rows == 1 {
		fmt.Fprintf(t.out, "\n%s\n\n", t.legend)
		t.print(t.head)
		t.print(slices.Repeat([]string{"---"}, len(t.head)))
	}
	if err != nil {
		t.failed++
		cells = append(cells, "FAILED: "+strings.Join(strings.Fields(err.Error()), " "))
	}
	t.print(cells)
}

func (t *table) print(cells []string) {
	for i, cell := range cells {
		fmt.Fprintf(t.out, "| %-*s ", len(t.head[i]), cell)
	}
	fmt.Fprintln(t.out, "|")
}

const scoreLegend = `dB is the PSNR of the middle 1,024 pixels square, in a folder that of the first job.`

// printCases prints a row for each case and size, and returns how many failed.
func (b *bench) printCases(out io.Writer) int {
	t, row := table{
		out: out,
		legend: `The floor only reads the inputs and writes the same outputs. The library's time is that of the call on
decoded images, and its memory that of a program which holds them, with Go's default collector.
` + scoreLegend,
		head: []string{"case         ", "MP ", "seconds", "peak MB", "floor s", "x floor", "input dB", "dB   ", "library s", "peak MB", "dB   "},
	}, b.ownRow
	if b.python != "" {
		t.legend, row = "Whole processes, beside scikit-learn's FastICA or scikit-image.\n"+scoreLegend, b.peerRow
		t.head = []string{"case         ", "MP ", "seconds", "peak MB", "dB   ", "peer           ", "seconds", "peak MB", "dB   ", "times faster"}
	}
	for _, megapixels := range b.sizes {
		for _, c := range cases {
			tooSlow := c.slow && megapixels > largestLean && !b.all && !slices.Contains(b.only, c.name)
			if !b.wants("cases", c.name) || tooSlow || (b.python != "" && c.peer == "") || b.ctx.Err() != nil {
				continue
			}
			cells, err := row(c.at(megapixels))
			t.add(err, append([]string{c.name, fmt.Sprint(megapixels)}, cells...)...)
		}
	}
	return t.failed
}

func (b *bench) ownRow(t trial) ([]string, error) {
	command, scores, err := b.scored(t, b.command, t.kind().results)
	if err != nil {
		return nil, err
	}
	floor, err := b.floor(t)
	if err != nil {
		return nil, err
	}
	library, libraryScores, err := b.scored(t, b.library, "*")
	if err != nil {
		return nil, err
	}
	return slices.Concat(
		command.cells(), []string{seconds(floor.seconds), times(command.seconds / floor.seconds), decibels(scores.Input), decibels(scores.Result)},
		library.cells(), []string{decibels(libraryScores.Result)}), nil
}

func (b *bench) peerRow(t trial) ([]string, error) {
	command, scores, err := b.scored(t, b.command, t.kind().results)
	if err != nil {
		return nil, err
	}
	peer, peerScores, err := b.scored(t, b.peer, "*")
	if err != nil {
		return nil, err
	}
	return slices.Concat(
		command.cells(), []string{decibels(scores.Result), t.kind().peer},
		peer.cells(), []string{decibels(peerScores.Result), times(peer.seconds / command.seconds)}), nil
}

// printGoals prints a row for each figure of each goal, and returns how many goals failed to run.
func (b *bench) printGoals(out io.Writer) int {
	t := table{out: out, legend: "Goals.", head: []string{"goal        ", fmt.Sprintf("%-56s", "figure"), "measured", "wanted       ", "met", "from"}}
	if b.shrink > 1 {
		t.legend = fmt.Sprintf("Goals, with pixels, samples and jobs divided by %d.", b.shrink)
	}
	for _, g := range goals {
		if !b.wants("goals", g.name) || b.ctx.Err() != nil {
			continue
		}
		if g.needsPeers != (b.python != "") && !slices.Contains(b.only, g.name) {
			continue
		}
		figures, err := g.measure(b)
		if err != nil {
			t.add(err, g.name)
		}
		for _, f := range figures {
			t.add(nil, append([]string{g.name}, f.cells()...)...)
		}
	}
	return t.failed
}

func (u usage) cells() []string {
	return []string{seconds(u.seconds), fmt.Sprintf("%.0f", u.megabytes)}
}

func seconds(v float64) string { return fmt.Sprintf("%.3f", v) }
func times(v float64) string   { return fmt.Sprintf("%.1f", v) }

func decibels(v *float64) string {
	if v == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f", *v)
}
