package vec

import "slices"

// Matrices is many small matrices of one shape, one for each patch or pixel.
// An entry of all of them is one vector, so that their algebra runs on vector kernels.
// Methods that set a Matrices reuse its memory; the zero value is ready.
type Matrices struct {
	Rows, Cols, Len int
	Data            []float32
}

// Resize gives m a shape and arbitrary values.
func (m *Matrices) Resize(rows, cols, length int) {
	n := rows * cols * length
	*m = Matrices{rows, cols, length, slices.Grow(m.Data[:0], n)[:n]}
}

// At returns entry i,j of every matrix.
func (m *Matrices) At(i, j int) []float32 {
	from := (i*m.Cols + j) * m.Len
	return m.Data[from : from+m.Len]
}

// Mul sets m to the products a b. Neither may be m.
func (m *Matrices) Mul(a, b *Matrices) {
	m.Resize(a.Rows, b.Cols, a.Len)
	for i := range a.Rows {
		for j := range b.Cols {
			Mul(m.At(i, j), a.At(i, 0), b.At(0, j))
			for k := 1; k < a.Cols; k++ {
				MulAdd(m.At(i, j), a.At(i, k), b.At(k, j))
			}
		}
	}
}

// MulSymmetric sets m to the products a bᵀ, which the caller knows to be symmetric.
func (m *Matrices) MulSymmetric(a, b *Matrices) {
	m.Resize(a.Rows, a.Rows, a.Len)
	for i := range a.Rows {
		for j := range i + 1 {
			Mul(m.At(i, j), a.At(i, 0), b.At(j, 0))
			for k := 1; k < a.Cols; k++ {
				MulAdd(m.At(i, j), a.At(i, k), b.At(j, k))
			}
			if j < i {
				copy(m.At(j, i), m.At(i, j))
			}
		}
	}
}

// ScaleColumns sets m to a with column j multiplied by scales[j].
func (m *Matrices) ScaleColumns(a *Matrices, scales [][]float32) {
	m.Resize(a.Rows, a.Cols, a.Len)
	for i := range a.Rows {
		for j := range a.Cols {
			Mul(m.At(i, j), a.At(i, j), scales[j])
		}
	}
}

// Invert inverts square matrices in place by Gauss-Jordan elimination. It does not
// pivot, so they must be positive definite or near the identity. It overwrites spare, of length Len.
func (m *Matrices) Invert(spare []float32) {
	for k := range m.Rows {
		pivot := m.At(k, k)
		Reciprocal(pivot, pivot)
		for j := range m.Cols {
			if j != k {
				Mul(m.At(k, j), m.At(k, j), pivot)
			}
		}
		for i := range m.Rows {
			if i == k {
				continue
			}
			Scale(spare, m.At(i, k), -1)
			for j := range m.Cols {
				if j != k {
					MulAdd(m.At(i, j), spare, m.At(k, j))
				}
			}
			Mul(m.At(i, k), spare, pivot)
		}
	}
}
