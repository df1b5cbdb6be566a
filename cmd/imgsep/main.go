// Imgsep gives back the pictures that are hidden in photos: it separates
// reflections, overlays, show-through, dyes and stains, and removes blur.
// Run "imgsep help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// The exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitInseparable = 3
	exitInterrupted = 130
)

// statusError is an error with an exit status of its own.
type statusError struct {
	error
	status int
}

func usagef(format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), exitUsage}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// execute runs one command line and returns its exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	ui := &console{out: stdout, err: stderr}
	root := newRoot(ui)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if ctx.Err() != nil {
		fmt.Fprintln(stderr, "imgsep: interrupted; nothing is left half written")
		return exitInterrupted
	}
	status := exitFailed
	if known, ok := errors.AsType[statusError](err); ok {
		status = known.status
	} else if !ui.started {
		status = exitUsage
	}
	fmt.Fprintln(stderr, "imgsep:", err)
	if status == exitUsage {
		fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
	}
	return status
}
