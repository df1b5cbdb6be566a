package raster

import "image"

// Tiles cuts area into nearly equal rectangles of at most width by height, in reading order.
func Tiles(area image.Rectangle, width, height int) []image.Rectangle {
	across, down := (area.Dx()+width-1)/width, (area.Dy()+height-1)/height
	tiles := make([]image.Rectangle, 0, across*down)
	for j := range down {
		for i := range across {
			tile := image.Rect(i*area.Dx()/across, j*area.Dy()/down, (i+1)*area.Dx()/across, (j+1)*area.Dy()/down)
			tiles = append(tiles, tile.Add(area.Min))
		}
	}
	return tiles
}
