package deblur

import (
	"math"

	"imgsep/internal/vec"
)

// A squared gradient is counted in one of sizeBins bins, eight to an octave from 2^-27.
const (
	sizeBins = 8 * 30
	firstBin = 8 * (127 - 27)
)

func sizeBin(square float32) int {
	return min(max(int(math.Float32bits(square)>>20)-firstBin, 0), sizeBins-1)
}

// halfSizes are half the squared gradient in the middle of each bin.
var halfSizes = func() (half [sizeBins]float32) {
	for bin := range half {
		half[bin] = math.Float32frombits(uint32(bin+firstBin)<<20|1<<19) / 2
	}
	return half
}()

// denoiser is the posterior mean of a gradient r that is seen through Gaussian noise, for each bin of its size.
type denoiser struct {
	// gain is the share of r that the mean has, and derivative is the mean's with respect to r.
	gain, derivative [sizeBins]float32
	// deviance is -2 log p(r), less a constant.
	deviance [sizeBins]float32
}

// newDenoiser takes gradients to be a Gaussian scale mixture whose wider members are rarer, in a photo whose
// blurred gradients have the mean square energy. For members of variance vᵢ and noise of variance σ²,
//
//	g₁(r) = r Σᵢ P(i | r) vᵢ / (vᵢ + σ²)
func newDenoiser(energy, noiseVariance float64) *denoiser {
	const members, wider, rarer = 12, 2.5, 0.7
	variance, weight := 0.01*energy, 1.0
	widest := 1 / (variance*math.Pow(wider, members-1) + noiseVariance)
	// The moments are those of what a member takes away, which keep their precision where the gain is near 1.
	var p, total, mean, square [sizeBins]float32
	for range members {
		precision := 1 / (variance + noiseVariance)
		vec.Scale(p[:], halfSizes[:], float32(widest-precision))
		vec.Clamp(p[:], p[:], -40, 0)
		vec.Exp(p[:], p[:])
		height, loss := weight*precision, noiseVariance*precision
		vec.AddScaled(total[:], float32(height), p[:])
		vec.AddScaled(mean[:], float32(height*loss), p[:])
		vec.AddScaled(square[:], float32(height*loss*loss), p[:])
		variance, weight = wider*variance, rarer*weight
	}
	d := new(denoiser)
	vec.Log(p[:], total[:])
	for bin, half := range halfSizes {
		loss := mean[bin] / total[bin]
		d.deviance[bin] = 2 * (half*float32(widest) - p[bin])
		d.gain[bin], d.derivative[bin] = 1-loss, 1-loss+half/float32(noiseVariance)*max(square[bin]/total[bin]-loss*loss, 0)
	}
	return d
}
