package par

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
)

func TestSpansCoverEachIndexOnce(t *testing.T) {
	for _, n := range []int{0, 1, 7, 64, 65} {
		visits := make([]int, n)
		Spans(n, 8, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				visits[i]++
			}
		})
		if !slices.Equal(visits, slices.Repeat([]int{1}, n)) {
			t.Errorf("%d indices were visited %v times", n, visits)
		}
	}
}

func TestEachStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var done atomic.Int64
	err := Each(ctx, 1e6, func(int) { cancel(); done.Add(1) })
	if !errors.Is(err, context.Canceled) || done.Load() > 1000 {
		t.Errorf("%v after %d pieces", err, done.Load())
	}
}
