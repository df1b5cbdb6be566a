package raster

// Channel returns channel c of m as a grey image that shares its samples.
func (m *Image) Channel(c int) *Image { return m.Slice(c, c+1) }

// Slice returns the channels of m from first up to end, as an image that shares their samples and the alpha.
func (m *Image) Slice(first, end int) *Image {
	view := *m
	view.Channels, view.Bands = end-first, m.Bands && end-first > 1
	from, to := m.Offset(first, 0, 0), m.Offset(end, 0, 0)
	switch m.Depth {
	case Uint8:
		view.U8 = m.U8[from:to:to]
	case Uint16:
		view.U16 = m.U16[from:to:to]
	case Float32:
		view.F32 = m.F32[from:to:to]
	}
	return &view
}

// Split returns every Channel of m.
func (m *Image) Split() []*Image {
	channels := make([]*Image, m.Channels)
	for c := range channels {
		channels[c] = m.Channel(c)
	}
	return channels
}

// Join returns a copy of grey images, of one size and depth, as the bands of one image.
func Join(channels []*Image) *Image {
	m := *channels[0]
	m.Channels, m.Bands, m.U8, m.U16, m.F32 = len(channels), true, nil, nil, nil
	for _, c := range channels {
		m.U8, m.U16, m.F32 = append(m.U8, c.U8...), append(m.U16, c.U16...), append(m.F32, c.F32...)
	}
	return &m
}
