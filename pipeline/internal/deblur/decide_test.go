package deblur

import (
	"slices"
	"testing"

	"imgsep/imgio"
	"imgsep/internal/testcam"
)

// The glow around lights in fog looks like a kernel, and undoing it makes the edges a little sparser.
func TestSharpPhotoOfFogIsUnchanged(t *testing.T) {
	testcam.SkipIfShort(t)
	file, err := imgio.Read("testdata/fog.png", imgio.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	result, err := fitAndRender(t.Context(), file.Pages[0], Options{})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(result.Image.U8, file.Pages[0].U8) {
		t.Errorf("%s: %s", result.Outcome, result.Message)
	}
}
