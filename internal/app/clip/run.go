package clip

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// run returns what one of ffmpeg's programs prints. No shell sees the arguments.
func run(ctx context.Context, dir, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, append([]string{"-v", "error"}, args...)...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("a video is read through ffmpeg, and %s is not on the PATH: "+
			"install it with `apt install ffmpeg`, `brew install ffmpeg` or `winget install ffmpeg`", program)
	}
	if failure, ok := errors.AsType[*exec.ExitError](err); ok && len(failure.Stderr) > 0 {
		// The first line has the cause, after the name and address of the part that met it.
		cause, _, _ := strings.Cut(string(failure.Stderr), "\n")
		if _, rest, named := strings.Cut(cause, "] "); named && strings.HasPrefix(cause, "[") {
			cause = rest
		}
		return nil, fmt.Errorf("%s cannot read it: %s", program, strings.TrimSpace(cause))
	}
	return out, err
}
