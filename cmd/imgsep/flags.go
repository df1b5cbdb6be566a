package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"imgsep/imgio"
	"imgsep/pipeline/job"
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

func addReadFlags(cmd *cobra.Command, opts *imgio.ReadOptions) {
	define(cmd.Flags(), &opts.MaxPixels, "max-pixels", between[int64](1, 1<<40), "read images of up to `N` pixels (default 250e6)")
}

// complete makes the shell offer choices as the values of a flag.
func complete[T ~string](cmd *cobra.Command, flag string, choices ...T) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(names(choices), cobra.ShellCompDirectiveNoFileComp)))
}
