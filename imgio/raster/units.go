package raster

// InUnitsOf returns m, sharing its samples, such that equal stored values of m and like read the same.
// It matters only between floats, whose White is no part of the measurement.
func (m *Image) InUnitsOf(like *Image) *Image {
	view := *m
	if m.Depth == Float32 && like.Depth == Float32 {
		view.White = like.White
	}
	return &view
}
