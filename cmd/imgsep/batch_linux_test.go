package main

import (
	"fmt"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"imgsep/pipeline/store"
	"imgsep/samples"
)

// BenchmarkBatch reports how busy a batch of one-megapixel pairs keeps the cores, and its peak memory,
// which should not grow with the folder. The larger size writes about 8 GB below TMPDIR.
//
//	go test -run '^$' -bench Batch -benchtime 1x -timeout 1h ./cmd/imgsep
func BenchmarkBatch(b *testing.B) {
	scene, err := samples.Reflection(b.Context(), image.Pt(1155, 866))
	if err != nil {
		b.Fatal(err)
	}
	pair := b.TempDir()
	if _, err := writeSamples(b.Context(), pair, "shot", scene.Inputs, store.Guard{}); err != nil {
		b.Fatal(err)
	}
	for _, jobs := range []int{200, 2000} {
		b.Run(fmt.Sprint("jobs=", jobs), func(b *testing.B) {
			in, out := b.TempDir(), b.TempDir()
			for i := range jobs {
				if err := os.Symlink(pair, filepath.Join(in, fmt.Sprint(i))); err != nil {
					b.Fatal(err)
				}
			}
			var busy, peak float64
			for b.Loop() {
				cmd := exec.Command("imgsep", "batch", in, "-o", out, "--force", "--quiet")
				if output, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, output)
				}
				busy += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
				peak = max(peak, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
			}
			b.ReportMetric(100*busy/b.Elapsed().Seconds()/float64(runtime.GOMAXPROCS(0)), "%busy")
			b.ReportMetric(peak, "peak-MB")
			b.ReportMetric(float64(b.N*jobs)/b.Elapsed().Seconds(), "jobs/s")
		})
	}
}
