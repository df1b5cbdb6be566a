package imgio

import (
	"cmp"
	"encoding/binary"
	"io"
	"regexp"
	"slices"
	"strings"

	"imgsep/imgio/internal/ifd"
)

// Optics is what a microscope's file says of how a channel was formed. What it does not state is zero.
type Optics struct {
	// Microscope is "widefield", "confocal", or the file's own word for another kind.
	Microscope string
	// Aperture is the numerical one of the objective, and Immersion the refractive index in front of it.
	Aperture, Immersion float64
	// Emission and Excitation are wavelengths in nanometres.
	Emission, Excitation float64
}

// ImmersionIndex returns the usual refractive index of a medium, such as "oil" or "Water", or 0 if it knows none.
func ImmersionIndex(medium string) float64 {
	switch strings.ToLower(medium) {
	case "air", "dry":
		return 1
	case "water", "waterdipping", "w":
		return 1.333
	case "silicone", "sil":
		return 1.406
	case "glycerol", "glyc":
		return 1.46
	case "oil":
		return 1.515
	}
	return 0
}

// omeInstrument lists the objectives that an image may refer to.
type omeInstrument struct{ Objective []omeObjective }

type omeObjective struct {
	ID, LensNA, Immersion string `xml:",attr"`
}

type omeObjectiveSettings struct {
	ID, Medium, RefractiveIndex string `xml:",attr"`
}

// omeLight is what a channel says of its optics.
type omeLight struct {
	AcquisitionMode, PinholeSize                   string `xml:",attr"`
	EmissionWavelength, EmissionWavelengthUnit     string `xml:",attr"`
	ExcitationWavelength, ExcitationWavelengthUnit string `xml:",attr"`
}

// objective returns the optics of the objective that settings name, or of the only one if they name none.
func (s omeObjectiveSettings) objective(instruments []omeInstrument) Optics {
	var named []omeObjective
	for _, instrument := range instruments {
		named = append(named, instrument.Objective...)
	}
	named = slices.DeleteFunc(named, func(o omeObjective) bool { return s.ID != "" && o.ID != s.ID })
	if len(named) != 1 {
		named = []omeObjective{{}}
	}
	return Optics{Aperture: positive(named[0].LensNA), Immersion: cmp.Or(positive(s.RefractiveIndex), ImmersionIndex(named[0].Immersion), ImmersionIndex(s.Medium))}
}

// through returns the optics of the channel behind an objective.
func (l omeLight) through(o Optics) Optics {
	nanometres := func(value, unit string) float64 { return positive(value) * (1000 * micronsIn(cmp.Or(unit, "nm"))) }
	o.Emission, o.Excitation = nanometres(l.EmissionWavelength, l.EmissionWavelengthUnit), nanometres(l.ExcitationWavelength, l.ExcitationWavelengthUnit)
	switch mode := l.AcquisitionMode; {
	case mode == "WideField":
		o.Microscope = "widefield"
	case strings.Contains(mode, "Confocal"):
		o.Microscope = "confocal"
	case mode != "" && mode != "Other":
		o.Microscope = mode
	case positive(l.PinholeSize) > 0:
		o.Microscope = "confocal"
	}
	return o
}

// zeissObjective matches a name such as "Plan-Apochromat 63x/1.4 Oil DIC M27".
var zeissObjective = regexp.MustCompile(`\d+ ?x ?/ ?(\d+[.,]\d+) *(\pL*)`)

// lsmOptics reads the objective from the scan information of an LSM file, a list of entries in which it is among the first.
// Wavelengths are stated for tracks and filters, and not for channels.
func lsmOptics(block *io.SectionReader) Optics {
	const objectiveEntry, mostEntries, longestName = 0x10000004, 32, 256
	optics := Optics{Microscope: "confocal"}
	var entry struct{ Name, _, Size uint32 }
	for range mostEntries {
		if binary.Read(block, binary.LittleEndian, &entry) != nil {
			break
		}
		if entry.Name != objectiveEntry {
			block = from(block, int64(binary.Size(entry))+int64(entry.Size))
			continue
		}
		name, _ := readAt(block, int64(binary.Size(entry)), min(int64(entry.Size), longestName))
		if match := zeissObjective.FindStringSubmatch(ifd.Field{Data: name}.Text()); match != nil {
			optics.Aperture, optics.Immersion = positive(strings.Replace(match[1], ",", ".", 1)), ImmersionIndex(match[2])
		}
		break
	}
	return optics
}
