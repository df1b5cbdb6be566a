package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// bench runs processes. It holds no image itself, since a child's peak memory starts from its parent's.
type bench struct {
	options
	ctx  context.Context
	dir  string
	made map[trial]inputs
	ran  map[trial]usage
}

// usage is what a process took and left.
type usage struct {
	seconds, cpuSeconds, megabytes float64
	stdout                         string
	// out is the folder that it wrote into.
	out string
}

// process runs a program to its end.
func (b *bench) process(stdin io.Reader, program string, args ...string) (usage, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(b.ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		const shown = 300
		return usage{}, fmt.Errorf("%s: %w: %s", filepath.Base(program), err, stderr.Bytes()[max(0, stderr.Len()-shown):])
	}
	state := cmd.ProcessState
	return usage{
		seconds: time.Since(start).Seconds(), cpuSeconds: (state.UserTime() + state.SystemTime()).Seconds(),
		megabytes: peakBytes(state) / 1e6, stdout: stdout.String(),
	}, nil
}

// fastest runs once or more, each time with a new output folder, and returns the run that took least.
func (b *bench) fastest(run func(out string) (usage, error)) (best usage, err error) {
	const patience = 2 * time.Second
	for round, start := 0, time.Now(); round < b.rounds && time.Since(start) < patience; round++ {
		out, err := os.MkdirTemp(b.dir, "out")
		if err != nil {
			return best, err
		}
		u, err := run(out)
		if err != nil {
			return best, err
		}
		if u.out = out; round == 0 || u.seconds < best.seconds {
			best = u
		}
	}
	return best, nil
}

// inputs returns the trial's files, which cases that have the same scene share.
func (b *bench) inputs(t trial) (inputs, error) {
	shared := t
	shared.Case = t.kind().scene.name
	if in, ok := b.made[shared]; ok {
		return in, nil
	}
	dir, err := os.MkdirTemp(b.dir, "in")
	if err != nil {
		return inputs{}, err
	}
	reply, _, err := b.step(request{Step: prepareStep, Trial: t, Out: dir})
	if err == nil {
		b.made[shared] = reply.Inputs
	}
	return reply.Inputs, err
}

// command measures the trial through the binary, once for the whole run.
func (b *bench) command(t trial) (usage, error) {
	if u, ok := b.ran[t]; ok {
		return u, nil
	}
	in, err := b.inputs(t)
	if err != nil {
		return usage{}, err
	}
	u, err := b.fastest(func(out string) (usage, error) {
		args := t.kind().args(in)
		if !t.kind().writesNothing {
			args = append(args, "-o", out)
		}
		return b.process(nil, b.imgsep, args...)
	})
	if err == nil {
		b.ran[t] = u
	}
	return u, err
}

// library measures the trial through package pipeline.
func (b *bench) library(t trial) (usage, error) {
	return b.fastest(func(out string) (usage, error) {
		in, err := b.inputs(t)
		if err != nil {
			return usage{}, err
		}
		reply, u, err := b.step(request{Step: libraryStep, Trial: t, Inputs: in, Out: out})
		u.seconds = reply.Seconds
		return u, err
	})
}

// floor measures a process that only reads the trial's inputs and writes the command's outputs.
func (b *bench) floor(t trial) (usage, error) {
	command, err := b.command(t)
	in, inputsErr := b.inputs(t)
	if err = errors.Join(err, inputsErr); err != nil {
		return usage{}, err
	}
	return b.fastest(func(out string) (usage, error) {
		reply, u, err := b.step(request{Step: floorStep, Inputs: in, Results: command.out, Out: out})
		u.seconds -= reply.Seconds
		return u, errors.Join(err, os.RemoveAll(out))
	})
}

//go:embed peers.py
var peers string

// runPeer runs a recipe of peers.py.
func (b *bench) runPeer(args ...string) (usage, error) {
	if b.python == "" {
		return usage{}, errors.New("this needs --python; see make bench-peers")
	}
	return b.process(nil, b.python, append([]string{"-c", peers}, args...)...)
}

// peer measures what a user of Python would run for the trial.
func (b *bench) peer(t trial) (usage, error) {
	in, err := b.inputs(t)
	if err != nil {
		return usage{}, err
	}
	files := in.Files
	if in.Kernel != "" {
		files = append(slices.Clone(files), in.Kernel)
	}
	return b.fastest(func(out string) (usage, error) { return b.runPeer(append([]string{t.kind().peer, out}, files...)...) })
}

// scored measures the trial one way, and scores those of its outputs that match pattern, if there is one.
func (b *bench) scored(t trial, measure func(trial) (usage, error), pattern string) (usage, scores, error) {
	u, err := measure(t)
	if err != nil || t.kind().results == "" {
		return u, scores{}, err
	}
	in, err := b.inputs(t)
	if err != nil {
		return u, scores{}, err
	}
	reply, _, err := b.step(request{Step: scoreStep, Trial: t, Inputs: in, Results: u.out, Pattern: pattern})
	return u, reply.Scores, err
}
