package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"imgsep/imgio"
	"imgsep/imgio/raster"
	"imgsep/pipeline/job"
	"imgsep/pipeline/store"
)

// newFlagSet returns a group of flags that more than one command takes.
func newFlagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	return flags
}

// fileFlags say where and how every command that writes images does so.
type fileFlags struct {
	job.Codec
	output string
	force  bool
}

func (f *fileFlags) addTo(cmd *cobra.Command, outputUsage string) {
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", outputUsage)
	define(flags, &f.Write.Format, "format", imgio.ParseFormat, "write `png|jpeg|tiff` (default png, or tiff for what png cannot hold)")
	define(flags, &f.Write.Quality, "quality", between(1, 100), fmt.Sprintf("JPEG quality `Q`, from 1 to 100 (default %d)", imgio.DefaultQuality))
	flags.BoolVar(&f.Write.Strip, "strip", false, "leave out EXIF data, such as the place and time")
	addReadFlags(cmd, &f.Read)
	flags.BoolVarP(&f.force, "force", "f", false, "replace files that were not made from these inputs")
	complete(cmd, "format", imgio.PNG, imgio.JPEG, imgio.TIFF)
}

// check refuses a setting that would have no effect.
func (f *fileFlags) check() error {
	if f.Write.Quality != 0 && f.Write.Format != imgio.JPEG {
		return usagef("--quality needs --format jpeg")
	}
	return nil
}

// checkFolder is check for a command whose output is a folder.
func (f *fileFlags) checkFolder() error {
	if f.output == "-" {
		return usagef("-o names a folder here, since the result is several files; --json prints their names")
	}
	if imgio.FormatOf(f.output) != "" && !namesFolder(f.output) {
		return usagef("-o names a folder here, and %s looks like an image; --format chooses the kind of file, and %[1]s/ is a folder", f.output)
	}
	return f.check()
}

// scoringFlags say how the result of a single job is judged and shown.
type scoringFlags struct {
	truths truthFlag
	report bool
}

func (f *scoringFlags) addTo(cmd *cobra.Command, truthUsage string) {
	f.truths.addTo(cmd, truthUsage)
	cmd.Flags().BoolVar(&f.report, "report", false, "also write a web page that shows the result")
}

// task returns the task of args, still without its output, in which inputs, truths and the files drawnOn are safe.
func (f *scoringFlags) task(args, drawnOn []string, force bool) job.Task {
	inputs, truths := f.truths.split(args)
	return job.Task{Inputs: inputs, Truths: truths, Report: f.report, Guard: store.NewGuard(force, slices.Concat(inputs, truths, drawnOn))}
}

func addReadFlags(cmd *cobra.Command, opts *imgio.ReadOptions) {
	define(cmd.Flags(), &opts.MaxPixels, "max-pixels", between[int64](1, 1<<40), "read images of up to `N` pixels (default 250e6)")
}

func addDepthFlag(flags *pflag.FlagSet, depth *raster.Depth) {
	define(flags, depth, "depth", func(text string) (raster.Depth, error) {
		choice, err := oneOf("8", "16", "32")(text)
		return map[string]raster.Depth{"8": raster.Uint8, "16": raster.Uint16, "32": raster.Float32}[choice], err
	}, "write `8|16|32` bits a sample; 32 is float (default: as the first input)")
}

// checkDepth refuses a depth that the chosen format would lower.
func checkDepth(depth raster.Depth, format imgio.Format) error {
	if most := map[imgio.Format]raster.Depth{imgio.JPEG: raster.Uint8, imgio.PNG: raster.Uint16}[format]; most != 0 && depth > most {
		return usagef("--format %s holds at most %d bits a sample; for --depth %d, choose tiff", format, most, depth)
	}
	return nil
}

// complete makes the shell offer choices as the values of a flag.
func complete[T ~string](cmd *cobra.Command, flag string, choices ...T) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(names(choices), cobra.ShellCompDirectiveNoFileComp)))
}
