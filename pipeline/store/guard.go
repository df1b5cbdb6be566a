package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// Why a file may not be written.
var (
	ErrInput  = errors.New("is an input, and inputs are never overwritten; choose another output with -o")
	ErrExists = errors.New("exists and was not made from these inputs; choose another output with -o, or replace it with --force")
)

// Guard decides which existing files may be replaced. The zero Guard protects nothing but other people's files.
type Guard struct {
	// Force allows replacing any file that is not an input.
	Force bool
	// Owned lists files that are known to be an earlier result of the same job.
	Owned []string

	inputs map[int64][]fs.FileInfo // by size, which keeps the search short in a large batch
}

// NewGuard returns a Guard that protects inputs under whatever name they are reached.
func NewGuard(force bool, inputs []string) Guard {
	g := Guard{Force: force, inputs: map[int64][]fs.FileInfo{}}
	for _, path := range inputs {
		if info, err := os.Stat(path); err == nil {
			g.inputs[info.Size()] = append(g.inputs[info.Size()], info)
		}
	}
	return g
}

func (g Guard) isInput(info fs.FileInfo) bool {
	return slices.ContainsFunc(g.inputs[info.Size()], func(input fs.FileInfo) bool { return os.SameFile(input, info) })
}

// Allow returns why path may not be written, if so. It asks ours whether an existing file is an earlier result.
func (g Guard) Allow(path string, ours func() bool) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return writeError(path, err)
	case g.isInput(info):
		return fmt.Errorf("%s %w", path, ErrInput)
	case info.IsDir():
		return fmt.Errorf("%s is a folder, where a file is to be written", path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not an ordinary file", path)
	case g.Force || slices.Contains(g.Owned, path) || ours():
		return nil
	}
	return fmt.Errorf("%s %w", path, ErrExists)
}

// Discard removes a file of an earlier result, unless it is now an input.
func (g Guard) Discard(path string) error {
	if info, err := os.Stat(path); err != nil || info.IsDir() || g.isInput(info) {
		return nil //nolint:nilerr // what cannot be found needs no removal
	}
	return os.Remove(path)
}
