package imgio

import (
	"encoding/binary"
	"encoding/xml"
	"slices"
	"testing"
)

func TestOMEStatesTheOpticsOfEachChannel(t *testing.T) {
	var ome omeXML
	if err := xml.Unmarshal([]byte(`<OME>
<Instrument><Objective ID="Objective:0" LensNA="0.3" Immersion="Air"/><Objective ID="Objective:1" LensNA="1.2" Immersion="Water"/></Instrument>
<Image><ObjectiveSettings ID="Objective:1"/><Pixels DimensionOrder="XYCZT">
<Channel EmissionWavelength="460" AcquisitionMode="WideField"/>
<Channel EmissionWavelength="0.625" EmissionWavelengthUnit="µm" ExcitationWavelength="561" AcquisitionMode="SpinningDiskConfocal"/>
<Channel AcquisitionMode="STED" PinholeSize="50"/>
</Pixels></Image></OME>`), &ome); err != nil {
		t.Fatal(err)
	}
	var got []Optics
	for _, channel := range ome.Image[0].Pixels.Channel {
		got = append(got, channel.through(ome.Image[0].ObjectiveSettings.objective(ome.Instrument)))
	}
	if want := []Optics{{"widefield", 1.2, 1.333, 460, 0}, {"confocal", 1.2, 1.333, 625, 561}, {"STED", 1.2, 1.333, 0, 0}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := (omeObjectiveSettings{}).objective(ome.Instrument); got != (Optics{}) {
		t.Errorf("of two objectives, with none named, got %v", got)
	}
}

func scanInformation(objective string) (block []byte) {
	for i, text := range []string{"", "name\x00", objective + "\x00"} {
		block, _ = binary.Append(block, binary.LittleEndian, []uint32{0x10000000 + uint32(i*i), 2, uint32(len(text))})
		block = append(block, text...)
	}
	return block
}

func TestLSMNamesItsObjective(t *testing.T) {
	for name, want := range map[string]Optics{
		"Plan-Apochromat 63x/1.4 Oil DIC M27": {Microscope: "confocal", Aperture: 1.4, Immersion: 1.515},
		"C-Apochromat 40x/1.20 W Korr":        {Microscope: "confocal", Aperture: 1.2, Immersion: 1.333},
		"Plan-Apochromat 20x/0.8 M27":         {Microscope: "confocal", Aperture: 0.8},
	} {
		if got := lsmOptics(section(scanInformation(name))); got != want {
			t.Errorf("%s gives %v", name, got)
		}
	}
}

func FuzzLSMOptics(f *testing.F) {
	f.Add(scanInformation("63x/1.4 Oil"))
	f.Fuzz(func(t *testing.T, block []byte) {
		if got := lsmOptics(section(block)); !(got.Aperture >= 0) {
			t.Errorf("got %v", got)
		}
	})
}
