// Bench times and scores imgsep on scenes that it makes from the samples, and prints Markdown tables.
// Run it as "make bench", on an idle machine with about 10 GB free below TMPDIR.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

// options are the flags.
type options struct {
	imgsep, python string
	only           []string
	sizes          []float64
	all            bool
	rounds, shrink int
}

// largestLean is the size, in megapixels, above which slow cases are left out unless they are asked for.
const largestLean = 12

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if len(os.Args) == 2 && os.Args[1] == stepFlag {
		err = serveStep(ctx, os.Stdin, os.Stdout)
	} else {
		err = run(ctx, parseFlags(), os.Stdout)
	}
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func parseFlags() (o options) {
	pflag.CommandLine.SortFlags = false
	pflag.StringSliceVar(&o.only, "only", nil, "run only these `NAMES`, or all cases or all goals:\n"+
		"cases: "+strings.Join(caseNames(), ", ")+"\ngoals: "+strings.Join(goalNames(), ", "))
	pflag.Float64SliceVar(&o.sizes, "sizes", nil, "the `MEGAPIXELS` of the cases (default 0.3,12,48; with --python 0.3,12)")
	pflag.BoolVar(&o.all, "all", false, "also run the slow cases above 12 megapixels, and batch-memory on pairs of 1 megapixel")
	pflag.IntVar(&o.rounds, "rounds", 3, "take the fastest of up to `N` runs; none starts after 2 seconds")
	pflag.IntVar(&o.shrink, "shrink", 1, "divide the goals' pixels, samples and jobs by `N`, to try them out")
	pflag.StringVar(&o.imgsep, "imgsep", "./imgsep", "the `PROGRAM` to measure")
	pflag.StringVar(&o.python, "python", "", "measure scikit-learn and scikit-image in this `PROGRAM`, in place of the library and the floor")
	pflag.Parse()
	if o.sizes == nil {
		if o.sizes = []float64{0.3, 12, 48}; o.python != "" {
			o.sizes = o.sizes[:2]
		}
	}
	return o
}

func (o options) check() error {
	known := slices.Concat(caseNames(), goalNames(), []string{"cases", "goals"})
	for _, name := range o.only {
		if !slices.Contains(known, name) {
			return fmt.Errorf("--only %s: choose among %s", name, strings.Join(known, ", "))
		}
	}
	if o.rounds < 1 || o.shrink < 1 {
		return fmt.Errorf("--rounds and --shrink are at least 1, not %d and %d", o.rounds, o.shrink)
	}
	return nil
}

// wants tells whether the case or goal of that name, in that group, is to be run.
func (o options) wants(group, name string) bool {
	return len(o.only) == 0 || slices.Contains(o.only, group) || slices.Contains(o.only, name)
}

// run prints the tables. A case that fails is shown as such, and the rest are still run.
func run(ctx context.Context, o options, out io.Writer) error {
	if err := o.check(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "imgsep-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &bench{options: o, ctx: ctx, dir: dir, made: map[trial]inputs{}, ran: map[trial]usage{}}
	version, err := b.process(nil, o.imgsep, "--version")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s on %s/%s with %d cores\n", strings.TrimSpace(version.stdout), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))

	failed := b.printCases(out) + b.printGoals(out)
	if ctx.Err() == nil && failed > 0 {
		return fmt.Errorf("%d rows failed to run", failed)
	}
	return ctx.Err()
}
