package par

import (
	"context"
	"sync"
	"sync/atomic"
)

// Ordered is With, followed for each piece by emit on the same scratch value. The calls of emit
// come one at a time and in order, so a stream can be made side by side in bounded memory.
// It stops at the first error of emit.
func Ordered[S any](ctx context.Context, n int, work func(scratch *S, i int), emit func(scratch *S, i int) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	turns := make([]chan struct{}, n+1)
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])
	piece := func(scratch *S, i int) {
		work(scratch, i)
		select {
		case <-turns[i]:
			if err := emit(scratch, i); err != nil {
				stop(err)
				return
			}
			close(turns[i+1])
		case <-ctx.Done():
		}
	}
	_ = With(ctx, n, func(scratch *S, i int) { // the cause below says more
		if p := catch(func() { piece(scratch, i) }); p != nil {
			stop(p) // later pieces would wait for this one's turn for ever
			panic(p)
		}
	})
	return context.Cause(ctx)
}

// InTurn is Ordered with one worker.
func InTurn[S any](ctx context.Context, n int, work func(scratch *S, i int), emit func(scratch *S, i int) error) error {
	var scratch S
	for i := 0; i < n && ctx.Err() == nil; i++ {
		work(&scratch, i)
		if err := emit(&scratch, i); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Together calls a and b at the same time, even on one core, so that one may feed the other.
// If either panics, stop is told, so that the other can end.
func Together(stop context.CancelCauseFunc, a, b func()) {
	var failure atomic.Pointer[Panic]
	run := func(f func()) {
		if p := catch(f); p != nil {
			failure.CompareAndSwap(nil, p)
			stop(p)
		}
	}
	var other sync.WaitGroup
	other.Go(func() { run(b) })
	run(a)
	other.Wait()
	if p := failure.Load(); p != nil {
		panic(p)
	}
}
