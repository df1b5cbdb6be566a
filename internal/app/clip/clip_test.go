package clip

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"imgsep/imgio"
	"imgsep/imgio/raster"
)

// ffmpeg runs it in dir, or skips the test.
func ffmpeg(t *testing.T, dir string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		t.Skip("ffmpeg is missing")
	}
	if _, err := run(t.Context(), dir, "ffmpeg", args...); err != nil {
		t.Fatal(err)
	}
}

// film returns the path of a lossless clip of one of ffmpeg's own sources.
func film(t *testing.T, source string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	ffmpeg(t, dir, slices.Concat([]string{"-f", "lavfi", "-i", source, "-c:v", "libx264", "-qp", "0", "-preset", "ultrafast"}, flags, []string{"clip.mov"})...)
	return filepath.Join(dir, "clip.mov")
}

// middle returns the clip at path, its middle frame and the number of its previews.
func middle(t *testing.T, path string) (c *Clip, frame *raster.Image, previews int) {
	t.Helper()
	c, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	all, err := c.Previews(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	paths, err := c.Frames(t.Context(), []int{len(all) / 2, 0})
	if err != nil {
		t.Fatal(err)
	}
	files, err := imgio.ReadAll(t.Context(), paths, imgio.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return c, files[0].Pages[0], len(all)
}

// expectColour checks a pixel to within 4 levels of 255.
func expectColour(t *testing.T, frame *raster.Image, x, y int, want ...float32) {
	t.Helper()
	for c, p := range frame.Planes(nil) {
		if got := 255 * p.At(x, y); got < want[c]-4 || got > want[c]+4 {
			t.Errorf("channel %d at %d,%d is %.0f, want %v", c, x, y, got, want)
		}
	}
}

func TestOnlyTheMiddleOfALongClipIsRead(t *testing.T) {
	// It is white for a quarter of a second on either side of its middle.
	_, frame, previews := middle(t, film(t, "color=black:s=32x16:r=60:d=30,negate=enable='between(t,14.75,15.25)'"))
	if previews > mostPreviews || previews < mostPreviews/2 {
		t.Errorf("%d previews", previews)
	}
	expectColour(t, frame, 0, 0, 255, 255, 255)
}

func TestFramesAreUpright(t *testing.T) {
	path := film(t, "color=black:s=32x16:r=5:d=1,drawbox=w=16:h=16:c=white:t=fill")
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// The track's matrix (ISO 14496-12, 8.3.2) becomes a quarter turn clockwise, as a phone writes it.
	matrix := data[strings.LastIndex(string(data), "tkhd")+44:]
	copy(matrix, "\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\xff\xff\x00\x00\x00\x00\x00\x00")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	_, frame, _ := middle(t, path)
	if frame.Width != 16 || frame.Height != 32 {
		t.Fatalf("the frame is %v", frame.Bounds())
	}
	expectColour(t, frame, 8, 4, 255, 255, 255)
	expectColour(t, frame, 8, 28, 0, 0, 0)
}

func TestColoursBecomeSRGB(t *testing.T) {
	const source = ":s=32x16:r=5:d=1,format=rgb24,scale=out_color_matrix="
	for name, c := range map[string]struct {
		source, primaries, transfer, matrix string
		want                                []float32
	}{
		// The PQ signal 112/255 is 49.6 nits, or 0.244 of diffuse white.
		"PQ": {"color=0x707070" + source + "bt2020,format=yuv444p10", "bt2020", "smpte2084", "bt2020nc", []float32{135, 135, 135}},
		// Display P3's (0.6, 0.4, 0.4) through the matrix to BT.709's primaries, under BT.709's curve.
		"Live Photo": {"color=0x996666" + source + "bt601,format=yuv444p", "smpte432", "bt709", "smpte170m", []float32{162, 99, 101}},
	} {
		t.Run(name, func(t *testing.T) {
			video, frame, _ := middle(t, film(t, c.source, "-color_primaries", c.primaries, "-color_trc", c.transfer, "-colorspace", c.matrix))
			if expectColour(t, frame, 4, 4, c.want...); video.HDR != (name == "PQ") {
				t.Errorf("HDR is %v", video.HDR)
			}
		})
	}
}

func TestAnyNameIsAFile(t *testing.T) {
	path := film(t, "color=white:s=32x16:r=5:d=1")
	t.Chdir(filepath.Dir(path))
	for _, name := range []string{"-i", "concat:a|b.mov", "it's $HOME; 100%d.mov"} {
		if err := os.Link(path, name); err != nil {
			t.Skip(err)
		}
		if _, _, previews := middle(t, name); previews != 5 {
			t.Errorf("%s has %d frames", name, previews)
		}
	}
}

func TestMissingFFmpegIsExplained(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Open(t.Context(), "clip.mp4"); err == nil || !strings.Contains(err.Error(), "install ffmpeg") {
		t.Errorf("got %v", err)
	}
}
