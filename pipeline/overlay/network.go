package overlay

import (
	"context"

	"imgsep/internal/vec"
)

// network is a least-squares problem on a graph: each spring asks for a difference
// between the values of two nodes, and node 0 is held at zero. It is the Poisson
// equation of Dekel et al., with weights.
type network struct {
	nodes   int
	springs []spring
}

type spring struct {
	from, to  int32
	stiffness float32
}

// solve returns the values whose differences, to less from, come nearest to wanted, by conjugate gradients.
func (n *network) solve(ctx context.Context, wanted []float32) []float32 {
	const (
		tolerance = 1e-7 // of the first squared residual
		mostSteps = 500
		leak      = 1e-7 // to zero, for parts that nothing else holds
	)
	vector := func() []float32 { return make([]float32, n.nodes) }
	values, residual, diagonal, scaled, direction, force := vector(), vector(), vector(), vector(), vector(), vector()
	vec.Fill(diagonal, 1)
	for i, s := range n.springs {
		residual[s.to] += s.stiffness * wanted[i]
		residual[s.from] -= s.stiffness * wanted[i]
		diagonal[s.to] += s.stiffness
		diagonal[s.from] += s.stiffness
	}
	var first, previous float64
	for step := 0; step < mostSteps && ctx.Err() == nil; step++ {
		residual[0] = 0
		vec.Div(scaled, residual, diagonal)
		size := vec.Dot(scaled, residual)
		if step == 0 {
			first, previous = size, size
		}
		if size <= tolerance*first {
			break
		}
		vec.Scale(direction, direction, float32(size/previous))
		vec.Add(direction, direction, scaled)
		vec.Mul(force, direction, diagonal)
		vec.Scale(force, force, leak)
		for _, s := range n.springs {
			pull := s.stiffness * (direction[s.to] - direction[s.from])
			force[s.to] += pull
			force[s.from] -= pull
		}
		length := float32(size / vec.Dot(direction, force))
		vec.AddScaled(values, length, direction)
		vec.AddScaled(residual, -length, force)
		previous = size
	}
	return values
}
