package main

import (
	"errors"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker in a release.
var version string

func programVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func newRoot(ui *console) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "imgsep",
		Short: "Separate mixed images into their layers, and remove blur",
		Long: `imgsep gives back the pictures that are hidden in your photos. It separates
reflections, overlays, show-through, dyes and stains, and removes blur.
The defaults need no tuning.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 these images cannot be separated.`,
		Example: `  imgsep demo                   try everything on the built-in samples
  imgsep run a.jpg b.jpg        separate two shots taken through glass
  imgsep deblur shaken.jpg      sharpen a shaken or out-of-focus photo
  imgsep batch photos/          do a whole folder`,
		Version:       programVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// Whatever fails before this point is wrong usage.
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			ui.started = err == nil
			return err
		},
	}
	root.SetOut(ui.out)
	root.SetErr(ui.err)
	root.PersistentFlags().BoolVar(&ui.json, "json", false, "print the result as JSON")
	root.PersistentFlags().BoolVarP(&ui.quiet, "quiet", "q", false, "print only warnings and errors")
	root.AddCommand(newRun(ui), newDeblur(ui), newOverlay(ui), newBatch(ui), newCompare(ui), newMix(ui), newDemo(ui))
	for _, cmd := range root.Commands() {
		cmd.Flags().SortFlags = false
	}
	return root
}
