package main

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == stepFlag {
		main()
		return
	}
	m.Run()
}

func TestTables(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the command")
	}
	program := filepath.Join(t.TempDir(), "imgsep.exe")
	if output, err := exec.Command("go", "build", "-o", program, "../imgsep").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var out strings.Builder
	o := options{imgsep: program, only: []string{"batch", "compare", "start-up", "ica"}, sizes: []float64{0.03}, rounds: 1, shrink: 100}
	if err := run(t.Context(), o, &out); err == nil || !strings.HasPrefix(err.Error(), "1 rows failed") {
		t.Errorf("got %v, want only the goal that needs Python to fail", err)
	}
	const number = ` \S+ +\|`
	for _, row := range []string{
		`\| batch +\| 0.03 \|(` + number + `){4} [12]\d\.\d +\| [345]\d\.\d +\|(` + number + `){2} [345]\d\.\d +\|`,
		`\| compare +\| 0.03 \|(` + number + `){4} - +\| - `,
		`\| start-up .* at most 20`,
		`\| ica .*FAILED: this needs --python`,
	} {
		if !regexp.MustCompile(row).MatchString(out.String()) {
			t.Errorf("no row matches %s in:\n%s", row, &out)
		}
	}
}

func TestAmari(t *testing.T) {
	mixing := [][]float64{{2, 1}, {1, 1}}
	if got := amari([][]float64{{-3, 6}, {-1, 1}}, mixing); got != 0 {
		t.Errorf("the inverse, scaled and reordered: %g", got)
	}
	if got := amari([][]float64{{1, 0}, {0, 1}}, mixing); math.Abs(got-0.75) > 1e-12 {
		t.Errorf("no unmixing: %g, want 0.75", got)
	}
}
