package batch

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"imgsep/internal/app/job"
	"imgsep/internal/app/report"
	"imgsep/internal/app/store"
	"imgsep/internal/par"
	"imgsep/pipeline"
)

// copier is work that copies its first input, and fails as that input's content says.
type copier struct {
	extension string
	memory    int64
	pause     time.Duration

	mutex         sync.Mutex
	did           []string
	inHand, crowd int
}

func (c *copier) Plan(job.Task) (job.Plan, error) {
	return job.Plan{Extension: c.extension, Memory: c.memory}, nil
}

func (c *copier) count(change int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.inHand += change
	c.crowd = max(c.crowd, c.inHand)
}

func (c *copier) Do(ctx context.Context, task job.Task) (job.Outcome, error) {
	c.count(1)
	defer c.count(-1)
	time.Sleep(c.pause)
	c.mutex.Lock()
	c.did = append(c.did, store.Stem(task.Inputs[0]))
	c.mutex.Unlock()
	content, err := os.ReadFile(task.Inputs[0])
	if string(content) == "panic" {
		par.For(2, func(int) { panic("a bug") })
	}
	faults := map[string]error{"bad": errors.New("a bad file"), "full": syscall.ENOSPC}
	if err := errors.Join(err, faults[string(content)]); err != nil {
		return job.Outcome{}, err
	}
	outcome := job.Outcome{Verdict: pipeline.Separated, Files: []string{task.Output}}
	return outcome, store.Lone{Guard: task.Guard}.Replace(ctx, []store.Files{store.Bytes(task.Output, content)})
}

type unwatched struct{}

func (unwatched) Start(int) {}
func (unwatched) Done(Row)  {}

func run(t *testing.T, b Batch) ([]Row, error) {
	t.Helper()
	jobs, _, err := Search{Group: 1}.Find(b.Source)
	must(t, err)
	return b.Run(t.Context(), jobs, unwatched{})
}

func TestSecondRunDoesOnlyWhatChanged(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*testing.T, *Batch)
		want   string
	}{
		"nothing":                            {func(*testing.T, *Batch) {}, ""},
		"a date":                             {func(t *testing.T, _ *Batch) { must(t, os.Chtimes("in/a.png", time.Time{}, time.Unix(1e9, 0))) }, ""},
		"an input":                           {func(t *testing.T, _ *Batch) { write(t, "in/a.png", "IN/A.PNG") }, "a"},
		"a new job":                          {func(t *testing.T, _ *Batch) { write(t, "in/c.png", "c") }, "c"},
		"a missing output":                   {func(t *testing.T, _ *Batch) { must(t, os.Remove("out/b.txt")) }, "b"},
		"a cut output":                       {func(t *testing.T, _ *Batch) { must(t, os.Truncate("out/b.txt", 2)) }, "b"},
		"a damaged output of the right size": {func(t *testing.T, _ *Batch) { write(t, "out/b.txt", "in/\x00.png") }, "b"},
		"a ledger with no digests": {func(t *testing.T, b *Batch) {
			e := b.lookUp("a")
			e.Digests = nil
			must(t, store.Put(t.Context(), store.JSON(b.entryPath("a"), e)))
		}, ""},
		"the settings": {func(_ *testing.T, b *Batch) { b.Settings = "other" }, "a b"},
		"force":        {func(_ *testing.T, b *Batch) { b.Guard.Force = true }, "a b"},
		"a damaged ledger": {func(t *testing.T, b *Batch) {
			must(t, os.Truncate(b.entryPath("a"), 40))
			must(t, os.Remove("out/a.txt")) // the copier leaves no tag to know it by
		}, "a"},
		"a run killed under other settings": {func(t *testing.T, b *Batch) {
			_, err := b.reopen(t.Context(), "b")
			must(t, err)
		}, "b"},
	} {
		t.Run(name, func(t *testing.T) {
			lay(t, "in/a.png in/b.png")
			work := &copier{extension: ".txt"}
			b := Batch{Source: "in", Out: "out", Work: work, Workers: 1}
			_, err := run(t, b)
			must(t, err)
			work.did = nil
			c.change(t, &b)
			rows, err := run(t, b)
			must(t, err)
			summary := Summarise(rows)
			if strings.Join(work.did, " ") != c.want || summary.Verdicts[pipeline.Separated] != len(rows) || summary.Resumed != len(rows)-len(work.did) {
				t.Errorf("did %v, want %q; %+v", work.did, c.want, summary)
			}
		})
	}
}

func TestAnotherFormatLeavesNoStaleOutput(t *testing.T) {
	lay(t, "in/a.png")
	for _, extension := range []string{".old", ".new"} {
		_, err := run(t, Batch{Source: "in", Out: "out", Work: &copier{extension: extension}, Settings: extension})
		must(t, err)
	}
	if left, _ := filepath.Glob("out/a.*"); !slices.Equal(left, []string{filepath.Join("out", "a.new")}) {
		t.Error(left)
	}
}

func TestNameThatIsNotUTF8IsResumed(t *testing.T) {
	lay(t, "in/a.png")
	if os.Rename("in/a.png", "in/\xe9t\xe9.png") != nil {
		t.Skip("this disk takes only UTF-8")
	}
	for _, resumed := range []bool{false, true} {
		if rows, err := run(t, Batch{Source: "in", Out: "out", Work: &copier{}}); err != nil || rows[0].Resumed != resumed || rows[0].Error != "" {
			t.Errorf("got %+v, %v", rows, err)
		}
	}
}

func TestTwoRunsAtOnceDoEachJobOnce(t *testing.T) {
	lay(t, "in/a.png in/b.png in/c.png")
	work, errs := &copier{}, make([]error, 2)
	jobs, _, err := Search{Group: 1}.Find("in")
	must(t, err)
	var runs sync.WaitGroup
	for i := range errs {
		runs.Go(func() { _, errs[i] = Batch{Source: "in", Out: "out", Work: work}.Run(t.Context(), jobs, unwatched{}) })
	}
	runs.Wait()
	if must(t, errors.Join(errs...)); len(work.did) != len(jobs) {
		t.Error(work.did)
	}
}

func TestAnotherSourceOwnsNothing(t *testing.T) {
	lay(t, "in/a.png other/a.png")
	b := Batch{Source: "in", Out: "out", Work: &copier{}}
	rows, err := run(t, b)
	must(t, err)
	_, err = b.Gather(t.Context(), rows)
	must(t, errors.Join(err, b.Check()))
	b.Source = "other"
	if rows, _ = run(t, b); rows[0].Status() != Failed || !errors.Is(b.Check(), store.ErrExists) {
		t.Errorf("got %+v and %v", rows, b.Check())
	}
}

func TestBadFileFailsOnlyItsJobAndFullDiskStopsAll(t *testing.T) {
	lay(t, "in/a.png in/b.png in/c.png")
	work := &copier{}
	b := Batch{Source: "in", Out: "out", Work: work, Workers: 1}
	write(t, "in/a.png", "full")
	if _, err := run(t, b); !errors.Is(err, syscall.ENOSPC) || len(work.did) != 1 {
		t.Errorf("got %v after %v", err, work.did)
	}
	write(t, "in/a.png", "bad")
	write(t, "in/b.png", "panic")
	rows, err := run(t, b)
	must(t, err)
	if got := Summarise(rows).Verdicts; got[Failed] != 2 || got[pipeline.Separated] != 1 || !strings.Contains(rows[1].Error, "a bug") {
		t.Error(rows)
	}
}

func TestBudgetBoundsTheJobsInHand(t *testing.T) {
	lay(t, "in/a.png in/b.png in/c.png in/d.png in/e.png")
	for need, want := range map[int64]int{10: 4, 40: 2, 500: 1} {
		synctest.Test(t, func(t *testing.T) {
			work := &copier{memory: need, pause: time.Second}
			_, err := run(t, Batch{Source: "in", Out: fmt.Sprint(need), Work: work, Workers: 4, Memory: 100})
			must(t, err)
			if work.crowd != want || len(work.did) != 5 {
				t.Errorf("%d jobs of size %d at once, want %d; did %v", work.crowd, need, want, work.did)
			}
		})
	}
}

func TestOnceIsResumedWhileItsInputsStand(t *testing.T) {
	lay(t, "in/a.png in/b.png")
	work := &copier{}
	step := func(ctx context.Context, task job.Task) (job.Outcome, []string, error) {
		outcome, err := work.Do(ctx, task)
		return outcome, task.Inputs[:1], err
	}
	for i, c := range []struct {
		changed string
		resumed bool
	}{{"in/b.png", false}, {"in/b.png", true}, {"in/c.png", true}, {"in/a.png", false}} {
		write(t, c.changed, fmt.Sprint(i))
		jobs, _, err := Search{Group: 1}.Find("in")
		must(t, err)
		row, err := Batch{Source: "in", Out: "out"}.Once(t.Context(), jobs, filepath.Join("out", "shared"), step)
		must(t, err)
		if row.Resumed != c.resumed {
			t.Errorf("after change %d, of %s: resumed is %t", i, c.changed, row.Resumed)
		}
	}
}

func TestSummaryAndTable(t *testing.T) {
	scored := func(name string, psnr float64) Row {
		return Row{Name: name, Seconds: 1,
			Verdict: pipeline.Separated, Score: &report.Score{PSNR: psnr, SSIM: 0.5, InputPSNR: 10, InputSSIM: 0.25}}
	}
	rows := []Row{scored("=1+1", 30), scored("a;@b", 20), scored("été, \"x\"", 70), {Name: "a-b", Error: "-x.png: empty"}}
	if got := Summarise(rows); got.Scored != 3 || got.PSNR != (report.Spread{Mean: 40, Median: 30, Worst: 20}) {
		t.Errorf("%+v", got)
	}
	var sheet strings.Builder
	must(t, table("", rows).Write(t.Context(), []io.Writer{&sheet}))
	lines, err := csv.NewReader(strings.NewReader(sheet.String())).ReadAll()
	must(t, err)
	for i, want := range []string{
		"'=1+1|separated|30.00|0.5000|10.00|0.2500|1.000|||", "a;'@b|", "été, \"x\"|", "a-b|failed||||||'-x.png: empty||",
	} {
		if got := strings.Join(lines[i+1], "|"); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
