package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"imgsep/internal/app/batch"
	"imgsep/internal/app/store"
	"imgsep/pipeline"
)

// batchFlags are those of the batch command: its own, and the settings of each kind of job.
type batchFlags struct {
	folderFlags
	kind       string
	group      int
	separation separationFlags
	deblurring deblurFlags
}

func newBatch(ui *console) *cobra.Command {
	f := batchFlags{kind: "run"}
	cmd := &cobra.Command{
		Use:   "batch DIR",
		Short: "Separate or deblur everything in a folder",
		Long: `Separate or deblur everything in a folder, and write summary.csv and report.html
beside the results.

Each subfolder that holds images is a job. For a flat camera roll, --group takes
consecutive shots as a job. With --job deblur, each photo is a job, or each
--group of shots of one scene.

A bad file fails only its own job. A second run does only what is missing, or
whose inputs or settings changed.`,
		Example: `  imgsep batch pairs/
  imgsep batch roll/ --group 2 --dry-run
  imgsep batch book/ --group 2 --mode page
  imgsep batch holiday/ --job deblur --format jpeg
  imgsep batch pairs/ --truth truths/ --min-psnr 30
  parallel imgsep batch pairs/ --shard {}/4 ::: 1 2 3 4 && imgsep batch pairs/`,
		Args: needs(1, "one folder of images; -o names the output"),
		RunE: func(cmd *cobra.Command, args []string) error { return f.do(cmd, ui, args[0]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	define(flags, &f.kind, "job", oneOf("run", "deblur"), "what to do with each job: `run|deblur` (default run)")
	define(flags, &f.group, "group", between(1, 1000), "take every `N` consecutive images as a job")
	complete(cmd, "job", "run", "deblur")
	f.addTo(cmd, ui)
	f.separation.addTo(cmd)
	f.deblurring.addTo(cmd, &f.separation.function)
	flags.Lookup("save-kernel").Usage = "write the blur of each photo to <job>-`FILE`"
	return cmd
}

func (f *batchFlags) do(cmd *cobra.Command, ui *console, source string) error {
	work, own, drawnOn, err := f.work(cmd.Context())
	if err != nil {
		return err
	}
	jobs, strays, err := batch.Search{Group: f.group, Skip: append([]string{f.out(source), f.truth}, drawnOn...)}.Find(source)
	if errors.Is(err, batch.ErrFlat) {
		return usagef("%w: give --group 2 to take consecutive shots in pairs, --group 1 for stacks or slides, or --job deblur", err)
	} else if err != nil {
		return err
	}
	ui.warnOfStrays(strays)
	b, err := f.prepare(ui, source, jobs, drawnOn)
	if err != nil {
		return err
	}
	if f.dryRun {
		return f.list(ui, jobs)
	}
	b.Work = work
	own.AddFlagSet(f.separation.function.set)
	if b.Settings, err = f.settings(cmd.Context(), f.kind, own, drawnOn); err != nil {
		return err
	}
	return f.run(cmd.Context(), ui, b, jobs)
}

// warnOfStrays names the images that belong to no job, a line for each reason.
func (c *console) warnOfStrays(strays []batch.Stray) {
	paths := map[batch.StrayReason][]string{}
	for _, stray := range strays {
		paths[stray.Why] = append(paths[stray.Why], stray.Path)
	}
	for _, why := range slices.Sorted(maps.Keys(paths)) {
		const shown = 10
		list := paths[why]
		if len(list) > shown {
			list = append(list[:shown], fmt.Sprintf("and %d more", len(list)-shown))
		}
		c.warnf("left over (%s): %s", why, strings.Join(list, ", "))
	}
}

// work returns the kind of job that was chosen, its flags, and the files that it draws on.
func (f *batchFlags) work(ctx context.Context) (work batch.Work, own *pflag.FlagSet, drawnOn []string, err error) {
	if f.kind == "run" {
		if name := given(f.deblurring.set); name != "" {
			return nil, nil, nil, usagef("--%s needs --job deblur", name)
		}
		work, drawnOn, err = f.separation.job(ctx, f.Codec)
		return work, f.separation.set, drawnOn, err
	}
	if name := given(f.separation.set); name != "" {
		return nil, nil, nil, usagef("--%s does not apply to --job deblur", name)
	}
	if f.group = max(f.group, 1); f.group > pipeline.MaxDeblurShots {
		return nil, nil, nil, usagef("--job deblur takes a --group of at most %d shots", pipeline.MaxDeblurShots)
	}
	if err := f.deblurring.checkShots(f.group); err != nil {
		return nil, nil, nil, err
	}
	deblurring, drawnOn, err := f.deblurring.job(f.Codec)
	if name := f.deblurring.saveKernel; name != "" {
		deblurring.KernelPath = func(output string) string { return store.Beside(output, filepath.Base(name)) }
	}
	return deblurring, f.deblurring.set, drawnOn, err
}

// given returns the name of a flag in set that is on the command line, if any is.
func given(set *pflag.FlagSet) (name string) {
	set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = flag.Name
		}
	})
	return name
}
