package par_test

import (
	"errors"
	"io"
	"slices"
	"testing"

	"imgsep/internal/par"
)

func TestOrderedEmitsInTurnUntilAnError(t *testing.T) {
	var got []int
	err := par.Ordered(t.Context(), 1000, func(square *int, i int) { *square = i * i }, func(square *int, i int) error {
		if got = append(got, *square); i == 5 {
			return io.ErrShortWrite
		}
		return nil
	})
	if !errors.Is(err, io.ErrShortWrite) || !slices.Equal(got, []int{0, 1, 4, 9, 16, 25}) {
		t.Errorf("got %v and %v", got, err)
	}
}
