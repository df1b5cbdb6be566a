package burst

import (
	"context"

	"imgsep/imgio/raster"
	"imgsep/internal/vec"
)

// fitUnmatched returns the first shot's reflection where its motion is unknown, as when each shot shows another, or nil if there is none.
// The scene's edges are those that the registered shots agree on (Li and Brown, "Exploiting reflection change for automatic
// reflection removal", 2013). That is problem with W_k = 0: the reflections of the other shots are outliers of its robust loss.
func fitUnmatched(ctx context.Context, registered stack) picture {
	const sparsity = 0.5
	const leastShare = 0.004 // scenes with nothing in front have a tenth of that, even among leaves
	registered = registered.whereFirstShowsScene()
	reflection, _ := descend(ctx, unmatched, func(reduction int) *problem { return newProblem(registered, nil, reduction, 1, sparsity) })
	for _, p := range reflection {
		atLeast(p, 0)
	}
	if ownEdges(reflection.grey().Reduce(4, nil), registered[0].light.grey().Reduce(4, nil)) < leastShare {
		return nil
	}
	return reflection
}

// ownEdges returns the share of the frame in which a reflection has edges where the rest of the shot has none. What misregistration leaves follows the scene's edges.
func ownEdges(reflection, shot raster.Plane) float64 {
	const faint = 0.003 // in encoded values a pixel
	scene := stabilised(sub(shot, reflection))
	own := gradientMagnitude(sub(stabilised(shot), scene).Blur(0.6, nil))
	return mean(ramp(sub(own, gradientMagnitude(scene.Blur(0.6, nil)).Blur(1.5, nil)), faint, 3*faint))
}

// whereFirstShowsScene returns registered frames of which the others are not used where the first lacks their edges. Added light keeps
// the scene's edges, so something opaque stands there, such as a person who walks by.
func (s stack) whereFirstShowsScene() stack {
	const k, around, faint = 2, 4, 0.01
	first, agreed := stabilised(s[0].light.grey().Reduce(k, nil)), stabilised(s[1:].grey().pixelMedian()[0].Reduce(k, nil))
	kept, all := filled(first.W, first.H, faint*faint), filled(first.W, first.H, faint*faint)
	ax, ay := agreed.Blur(0.7, nil).Gradient(nil)
	fx, fy := first.Blur(0.7, nil).Gradient(nil)
	for _, pair := range [][2]raster.Plane{{ax, fx}, {ay, fy}} {
		vec.MulAdd(kept.Pix, pair[0].Pix, pair[1].Pix)
		vec.MulAdd(all.Pix, pair[0].Pix, pair[0].Pix)
	}
	hidden := ramp(div(kept.Blur(around, nil), all.Blur(around, nil)), 0.4, 0.2)
	shown := doubled(ramp(hidden.Blur(2*around, nil), 0.15, 0.03), s.size().X, s.size().Y)
	return s.each(func(i int, f frame) frame {
		if i > 0 {
			f.unclipped = mul(f.unclipped, shown)
		}
		return f
	})
}
