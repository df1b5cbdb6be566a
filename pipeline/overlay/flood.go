package overlay

import "image"

// none stands for a pixel or cell that is not there.
const none = -1

// neighbours returns the four pixels or cells around one.
type neighbours func(i int32) [4]int32

// gridNeighbours is for a grid that is numbered in reading order.
func gridNeighbours(size image.Point) neighbours {
	w, h := int32(size.X), int32(size.Y)
	return func(i int32) [4]int32 {
		around := [4]int32{i - 1, i + 1, i - w, i + w}
		for side, beyond := range [4]bool{i%w == 0, i%w == w-1, i < w, i >= w*(h-1)} {
			if beyond {
				around[side] = none
			}
		}
		return around
	}
}

// flood returns start and all that can be reached from it through what is open and not yet seen, and marks them seen.
func flood(start int32, seen []bool, around neighbours, open func(i int32) bool) []int32 {
	seen[start] = true
	reached := []int32{start}
	for next := 0; next < len(reached); next++ {
		for _, i := range around(reached[next]) {
			if i != none && !seen[i] && open(i) {
				seen[i] = true
				reached = append(reached, i)
			}
		}
	}
	return reached
}
