package deblur

import (
	"imgsep/imgio/raster"
	"imgsep/internal/fft"
	"imgsep/internal/vec"
)

// cartoon sets sharp to the image with the fewest edges that blurs into the data, and spectrum to its
// transform. An edge pixel costs price. Xu, Zheng and Jia, "Unnatural L0 Sparse Representation
// for Natural Image Deblurring", 2013, by half-quadratic splitting.
func (g grid) cartoon(sharp raster.Plane, spectrum, data, blur fft.Spectrum, price float64) {
	defer g.arena.Scope()()
	fromData, power, inverse, work := g.spectrum(), g.bins(), g.bins(), g.plane()
	fromData.MulConj(data, blur)
	blur.Power(power)
	dx, dy, keep, sum := g.row(), g.row(), g.row(), adjoint{work, g.row()}
	first := true
	for stiffness := 2 * price; stiffness < 30; stiffness *= 2 {
		if first {
			copy(spectrum.Re, fromData.Re)
			copy(spectrum.Im, fromData.Im)
			first = false
		} else {
			const steep = 1e3
			for y := range g.H {
				gradientRow(dx, dy, sharp, y)
				vec.SumSquares(keep, dx, dy)
				vec.Affine(keep, keep, float32(steep*stiffness/price), -steep)
				vec.Clamp(keep, keep, 0, 1)
				vec.Mul(dx, dx, keep)
				vec.Mul(dy, dy, keep)
				sum.add(dx, dy, y)
			}
			g.Forward(spectrum, work.Pix)
			vec.Scale(spectrum.Re, spectrum.Re, float32(stiffness))
			vec.Scale(spectrum.Im, spectrum.Im, float32(stiffness))
			spectrum.Add(spectrum, fromData)
		}
		copy(inverse, power)
		vec.AddScaled(inverse, float32(stiffness), g.roughness)
		vec.Div(spectrum.Re, spectrum.Re, inverse)
		vec.Div(spectrum.Im, spectrum.Im, inverse)
		g.Inverse(sharp.Pix, spectrum)
	}
}
