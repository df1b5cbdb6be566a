package deblur

import (
	"cmp"
	"image"
	"math"
	"math/cmplx"
	"slices"
	"sync"

	"imgsep/internal/vec"
)

// Streaks are tabulated with no length, and from shortestStreak pixels on in steps of a factor.
const (
	streakLengths  = 18
	shortestStreak = 3
	streakStep     = 1.18
)

func streakLength(i int) float64 {
	if i == 0 {
		return 0
	}
	return shortestStreak * math.Pow(streakStep, float64(i-1))
}

// streakTemplates are those of a level streak of each length, straight, bent and curved like a C.
var streakTemplates = sync.OnceValue(func() (all [streakLengths][]template) {
	m, g := polar(), spectrumGrid()
	// envelope is sinc² without its zeros, which a change of speed fills.
	envelope := func(square float64) float64 { return 1 / (1 + square/3 + square*square/(6+3*square)) }
	straight, bent := make([]float32, len(m.frequencies)), make([]float32, len(m.frequencies))
	for i := range all {
		length := streakLength(i)
		for bin, f := range m.frequencies {
			x, y := math.Pi*length*real(f)+tiny, math.Pi*length*imag(f)*0.5
			sinc := math.Sin(x) / x
			straight[bin] = float32(0.75*sinc*sinc + 0.25*envelope(x*x))
			bent[bin] = float32(envelope(x*x/(1+y*y)) / math.Sqrt(1+y*y)) // a bend widens the ridge, and lowers it
		}
		all[i] = append(m.templates(straight), m.templates(bent)...)
		// A short arc is much like a blob. The longest streak stands for the scene's lines, which are straight.
		if end := complex(length/2, 0); length > 12 && i < streakLengths-1 {
			all[i] = append(all[i], g.templates(path{end, 0.35i * end}.trace(1).kernel(fine))...)
		}
	}
	return all
})

// streakTable is a window's gain under a streak of each length and direction.
type streakTable struct {
	z     complex128
	gains [streakLengths][sectors]float64
}

func (p *periodogram) tabulate() *streakTable {
	t := &streakTable{z: p.z}
	for length, templates := range streakTemplates() {
		for turn := range sectors {
			cost, _ := p.cost(templates, turn)
			t.gains[length][turn] = p.null - cost
		}
	}
	return t
}

// at interpolates the gain of the streak from -v to v. It falls beyond the table.
func (t *streakTable) at(v complex128) float64 {
	length := 2 * cmplx.Abs(v) / shortestStreak
	if length > 1 {
		length = 1 + math.Log(length)/math.Log(streakStep)
	}
	turn := (cmplx.Phase(v)/math.Pi + 1) * sectors
	i, j := min(int(length), streakLengths-2), int(turn)
	between := func(row *[sectors]float64) float64 {
		return row[j%sectors] + (turn-float64(j))*(row[(j+1)%sectors]-row[j%sectors])
	}
	short, long, share := between(&t.gains[i]), between(&t.gains[i+1]), length-float64(i)
	return short + min(share, 1)*(long-short) - 3*max(share-1, 0)
}

// best returns the end of the likeliest streak.
func (t *streakTable) best() (v complex128) {
	gain := math.Inf(-1)
	for length := range t.gains {
		for turn, g := range t.gains[length] {
			if g > gain {
				v, gain = cmplx.Rect(streakLength(length)/2, math.Pi*float64(turn)/sectors), g
			}
		}
	}
	return v
}

// flow is a motion whose paths are straight: the one at z ends at shift + turn z. Its gain is the mean of some windows'.
type flow struct {
	shift, turn complex128
	gain        float64
}

// length returns about that of its streaks.
func (f flow) length() float64 { return 2 * math.Hypot(cmplx.Abs(f.shift), cmplx.Abs(f.turn)/2) }

func likelier(a, b flow) int { return cmp.Compare(b.gain, a.gain) }

// rated returns f with its gain, less what the prior on its turn charges.
func (f flow) rated(tables []*streakTable) flow {
	size := f.length()/2 + 1
	f.gain = -math.Pow(real(f.turn)/(0.2*size), 2) - math.Pow(imag(f.turn)/(0.7*size), 2)
	for _, t := range tables {
		f.gain += t.at(f.shift + f.turn*t.z)
	}
	f.gain /= float64(len(tables))
	return f
}

// fitFlow returns the likeliest flow of windows of one level, in pixels of the photo. The best streaks of one window or two give the starts.
func fitFlow(windows []periodogram) flow {
	const partners, followed = 4, 6
	tables := each(windows, func(_ int, p periodogram) *streakTable { return p.tabulate() })
	var flows []flow
	for i, a := range tables {
		u := a.best()
		flows = append(flows, flow{shift: u}.rated(tables))
		for n := 1; n <= partners; n++ {
			b := tables[(i+n*len(tables)/(partners+1)+n)%len(tables)]
			if b.z == a.z {
				continue
			}
			for _, v := range []complex128{b.best(), -b.best()} { // a streak does not say which end came first
				turn := complex(0, imag((u-v)/(a.z-b.z)))
				flows = append(flows, flow{shift: (u + v - turn*(a.z+b.z)) / 2, turn: turn}.rated(tables))
			}
		}
	}
	slices.SortStableFunc(flows, likelier)
	f := slices.MinFunc(each(flows[:min(len(flows), followed)], func(_ int, f flow) flow { return f.climb(tables) }), likelier)
	scale := complex(scaleOf(windows[0].level), 0)
	return flow{f.shift / scale, f.turn / scale, f.gain}
}

// climb improves f by a compass search.
func (f flow) climb(tables []*streakTable) flow {
	for step := 0.08*f.length() + 0.15; step > 0.1; step *= 0.8 {
		for _, d := range []complex128{1, -1, 1i, -1i} {
			d *= complex(step, 0)
			f = slices.MinFunc([]flow{f, flow{shift: f.shift + d, turn: f.turn}.rated(tables), flow{shift: f.shift, turn: f.turn + 2*d}.rated(tables)}, likelier)
		}
	}
	return f
}

// fitFlows returns the likeliest flow at each octave that has room for a few windows, the likeliest first.
// A length that is not zero leaves out those that are far from it.
func (s *survey) fitFlows(length int) (flows []flow) {
	const steepestRise = 2.15
	frame := s.levels.size(0)
	for level := 0; level == 0 || level <= s.levels.coarsest(spectrumSide*3/2); level += 2 {
		f := fitFlow(s.spread(level, 32))
		if l := f.length(); l < float64(min(frame.X, frame.Y))/longestShare && s.rise(f) < steepestRise && (length == 0 || math.Abs(math.Log2(l/float64(length))) < 1) {
			flows = append(flows, f)
		}
	}
	return distinct(flows)
}

// distinct sorts flows from the likeliest on, and leaves out those that are like one before.
func distinct(flows []flow) (out []flow) {
	slices.SortStableFunc(flows, likelier)
	for _, f := range flows {
		alike := func(g flow) bool {
			same, opposite := flow{shift: f.shift - g.shift, turn: f.turn - g.turn}, flow{shift: f.shift + g.shift, turn: f.turn + g.turn}
			return min(same.length(), opposite.length()) < 0.2*g.length()
		}
		if !slices.ContainsFunc(out, alike) {
			out = append(out, f)
		}
	}
	return out
}

// bestStreak returns the end, in pixels of the photo, of the streak that is likeliest in some periodograms of one place together.
func bestStreak(spectra []periodogram) (v complex128) {
	var tables []*streakTable
	for _, p := range spectra {
		tables = append(tables, p.tabulate())
	}
	most := math.Inf(-1)
	for i, t := range tables {
		u, total := t.best()/complex(scaleOf(spectra[i].level), 0), 0.0
		for j, t := range tables {
			total += t.at(u * complex(scaleOf(spectra[j].level), 0))
		}
		if total > most {
			v, most = u, total
		}
	}
	return v
}

// rise returns how many times the photo's range its steeper edges would climb over one streak of f. A motion spreads
// each step over its length, and so leaves about 1, or 2 with lamps. Lines of print have the spectrum of a streak across them, but their strokes end sharply.
func (s *survey) rise(f flow) float64 {
	const samples, steeper = 20_000, 0.96
	photo := s.levels[0]
	frame, slopes := image.Rect(0, 0, photo.W, photo.H), make([]float32, 0, samples)
	for i := 0; i < len(photo.Pix); i += len(photo.Pix)/samples | 1 {
		p := image.Pt(i%photo.W, i/photo.W)
		end := f.shift + f.turn*place(frame, p)
		// A step of a tenth of the streak, and at least a pixel, keeps noise out.
		step := cmplx.Rect(max(cmplx.Abs(end)/10, 0.5), cmplx.Phase(end))
		x, y := float64(p.X), float64(p.Y)
		climb := photo.Sample(x+real(step), y+imag(step)) - photo.Sample(x-real(step), y-imag(step))
		slopes = append(slopes, float32(math.Abs(float64(climb))*cmplx.Abs(end)/cmplx.Abs(step)))
	}
	return float64(vec.Quantile(slopes, steeper)) / s.span
}
