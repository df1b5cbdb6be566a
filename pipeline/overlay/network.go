package overlay

import (
	"context"

	"imgsep/internal/vec"
)

// network is a least-squares problem on a graph: each spring asks for a difference
// between the values of two nodes, and node 0 is held at zero. It is the Poisson
// equation of Dekel et al., with weights.
type network struct {
	places  []point // of the nodes, in the frame
	springs []spring
}

type spring struct {
	from, to  int32
	stiffness float32
}

// solve returns the values whose differences, to less from, come nearest to wanted, by conjugate gradients.
func (n *network) solve(ctx context.Context, wanted []float32) []float32 {
	const (
		tolerance = 1e-6 // of the first squared residual
		mostSteps = 200
		leak      = 1e-7 // to zero, for parts that nothing else holds
	)
	vector := func() []float32 { return make([]float32, len(n.places)) }
	values, residual, scaled, direction, force := vector(), vector(), vector(), vector(), vector()
	for i, s := range n.springs {
		residual[s.to] += s.stiffness * wanted[i]
		residual[s.from] -= s.stiffness * wanted[i]
	}
	finest := newLevel(n.places, n.springs)
	var first, previous float64
	for step := 0; step < mostSteps && ctx.Err() == nil; step++ {
		residual[0] = 0
		finest.give(scaled, residual)
		size := vec.Dot(scaled, residual)
		if step == 0 {
			first, previous = size, size
		}
		if size <= tolerance*first {
			break
		}
		vec.Scale(direction, direction, float32(size/previous))
		vec.Add(direction, direction, scaled)
		vec.Mul(force, direction, finest.stiffness)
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

// level is a network whose nodes are joined, two by two places, into those of a coarser one.
// Moving whole groups lets a force cross the frame in one step of the solver, not in one for each pixel:
// the additive preconditioner of Bramble, Pasciak and Xu, "Parallel Multilevel Preconditioners" (1990).
type level struct {
	stiffness    []float32 // of all springs at each node
	group        []int32   // each node's, in coarser
	coarser      *level
	force, shift []float32 // of the groups
}

func newLevel(places []point, springs []spring) *level {
	l := &level{stiffness: make([]float32, len(places))}
	vec.Fill(l.stiffness, 1)
	for _, s := range springs {
		l.stiffness[s.from] += s.stiffness
		l.stiffness[s.to] += s.stiffness
	}
	const fewestNodes = 8
	if len(places) <= fewestNodes {
		return l
	}
	l.group = make([]int32, len(places))
	groups, numbers := []point{{}}, make(map[point]int32, len(places)/3)
	for i := 1; i < len(places); i++ {
		place := point{places[i].x / 2, places[i].y / 2}
		if l.group[i] = numbers[place]; l.group[i] == 0 {
			l.group[i], numbers[place] = int32(len(groups)), int32(len(groups))
			groups = append(groups, place)
		}
	}
	between := make([]spring, 0, len(springs)*2/3)
	for _, s := range springs {
		if from, to := l.group[s.from], l.group[s.to]; from != to {
			between = append(between, spring{from, to, s.stiffness})
		}
	}
	l.coarser, l.force, l.shift = newLevel(groups, between), make([]float32, len(groups)), make([]float32, len(groups))
	return l
}

// give sets shift to how far each node yields to force, by itself and with each of its groups.
func (l *level) give(shift, force []float32) {
	vec.Div(shift, force, l.stiffness)
	if l.coarser == nil {
		return
	}
	clear(l.force)
	for i, group := range l.group {
		l.force[group] += force[i]
	}
	l.coarser.give(l.shift, l.force)
	for i, group := range l.group {
		shift[i] += l.shift[group]
	}
}
