package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"imgsep/pipeline/verdict"
)

// console is where the commands speak: results on out, progress and warnings on err.
type console struct {
	out, err    io.Writer
	json, quiet bool
	// started is set once the command line has been understood.
	started bool
}

// sayf prints a line of the summary for people.
func (c *console) sayf(format string, args ...any) {
	if !c.json && !c.quiet {
		fmt.Fprintf(c.out, format+"\n", args...)
	}
}

func (c *console) warnf(format string, args ...any) {
	fmt.Fprintf(c.err, "imgsep: "+format+"\n", args...)
}

// emit prints value if the user asked for JSON.
func emit[T any](c *console, value T) error {
	if !c.json {
		return nil
	}
	encoder := json.NewEncoder(c.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// judge warns of a doubtful finding, and returns an inseparable one as the error that ends the command.
func (c *console) judge(finding verdict.Finding) error {
	text := strings.TrimSpace(finding.Reason + "\n" + finding.Advice)
	if finding.Verdict == verdict.Inseparable {
		return statusError{fmt.Errorf("cannot separate: %s", text), exitInseparable}
	}
	if finding.Verdict == verdict.Doubtful {
		c.warnf("doubtful result: %s", text)
	}
	return nil
}

// count returns "1 layer" or "2 layers".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
