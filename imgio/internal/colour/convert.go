package colour

import (
	"errors"
	"math"
	"sort"

	"gonum.org/v1/gonum/mat"

	"imgsep/imgio/internal/pixel"
	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// Convert re-encodes the 1 or 3 channels of m in place, and clips colours that to cannot hold.
func Convert(m *raster.Image, from, to *Space) error {
	if agree(from.toXYZ, to.toXYZ, 1e-3) { // sRGB has many profiles
		return nil
	}
	if m.Channels == 1 {
		decode, encode := from.decoding(1), to.encoding(1)
		eachRow(m, m, func(in, out [][]float32) {
			lookUp(decode, in[0])
			copy(out[0], in[0])
			lookUpRoot(encode, out[0])
		})
		return nil
	}
	if to.fromXYZ != nil {
		eachPixel(m, m, func(v []float64) triple { return to.fromXYZ(from.toXYZ(triple(v))) })
		return nil
	}
	// The library takes seconds for a photo, so whatever is curves and a matrix is done here, on rows.
	decode, source := [3]*vec.Table{from.decoding(0), from.decoding(1), from.decoding(2)}, from.matrix()
	if !from.additive {
		source = mat.NewDiagDense(3, []float64{1, 1, 1})
	}
	var mixing mat.Dense
	if !to.additive || mixing.Solve(to.matrix(), source) != nil {
		return errors.New("no colour can be converted to it")
	}
	encode := [3]*vec.Table{to.encoding(0), to.encoding(1), to.encoding(2)}
	eachRow(m, m, func(in, out [][]float32) {
		if from.additive {
			for c, row := range in {
				lookUp(decode[c], row)
			}
		} else {
			mapPixels(in, in, func(v []float64) triple { return from.toXYZ(triple(v)) })
		}
		for c, row := range out {
			vec.Combine(row, []float32{float32(mixing.At(c, 0)), float32(mixing.At(c, 1)), float32(mixing.At(c, 2))}, in)
			lookUpRoot(encode[c], row)
		}
	})
	return nil
}

// matrix turns the light of the channels into XYZ.
func (s *Space) matrix() mat.Matrix {
	p := s.primaries
	return mat.NewDense(3, 3, append(append(p[0][:], p[1][:]...), p[2][:]...)).T()
}

// eachRow has convert fill the channels of each row of dst from those of src, which it may overwrite.
func eachRow(dst, src *raster.Image, convert func(in, out [][]float32)) {
	pixel.Rows(src, src.Channels+dst.Channels, func(y int, rows [][]float32) {
		in, out := rows[:src.Channels], rows[src.Channels:]
		for c, row := range in {
			src.ReadRow(row, c, 0, y, nil)
			vec.Clamp(row, row, 0, 1)
		}
		convert(in, out)
		for c, row := range out {
			dst.WriteRow(row, c, 0, y, nil)
		}
	})
}

// eachPixel is eachRow for a conversion of single pixels. Its argument has room for four values more.
func eachPixel(dst, src *raster.Image, convert func([]float64) triple) {
	eachRow(dst, src, func(in, out [][]float32) { mapPixels(in, out, convert) })
}

func mapPixels(in, out [][]float32, convert func([]float64) triple) {
	values := make([]float64, len(in), 8)
	for x := range in[0] {
		for c, row := range in {
			values[c] = float64(row[x])
		}
		for c, v := range convert(values) {
			out[c][x] = float32(v)
		}
	}
}

func (s *Space) decoding(channel int) *vec.Table {
	return vec.Tabulate(func(v float64) float64 { return s.light(channel, min(v, 1)) })
}

// encoding inverts the tone curve. It is indexed by the square root of light, which keeps shadows exact.
func (s *Space) encoding(channel int) *vec.Table {
	curve, t := s.decoding(channel), new(vec.Table)
	for i := range t {
		light := float32(math.Pow(float64(i)/vec.TableSteps, 2))
		k := sort.Search(vec.TableSteps-1, func(k int) bool { return curve[k+1] >= light })
		part := (light - curve[k]) / max(curve[k+1]-curve[k], 1e-12)
		t[i] = (float32(k) + min(max(part, 0), 1)) / vec.TableSteps
	}
	return t
}

// lookUp replaces values of 0..1 by their entries in t.
func lookUp(t *vec.Table, row []float32) {
	for x, v := range row {
		row[x] = t.At(v)
	}
}

func lookUpRoot(t *vec.Table, row []float32) {
	vec.Clamp(row, row, 0, 1)
	vec.Sqrt(row, row)
	lookUp(t, row)
}
