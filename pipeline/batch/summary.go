package batch

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"imgsep/pipeline/verdict"
)

// Failed stands in place of a verdict for a job that ended in an error.
const Failed verdict.Verdict = "failed"

// Status returns the row's verdict, or Failed.
func (r Row) Status() verdict.Verdict {
	if r.Error != "" {
		return Failed
	}
	return r.Verdict
}

// Summary sums up the rows of a run.
type Summary struct {
	Jobs    int `json:"jobs"`
	Resumed int `json:"resumed"`
	// Verdicts counts the jobs of each Status.
	Verdicts map[verdict.Verdict]int `json:"verdicts"`
	// Scored counts the jobs that the figures below are taken over. The Input ones are for doing nothing.
	Scored    int    `json:"scored"`
	PSNR      Spread `json:"psnr,omitzero"`
	InputPSNR Spread `json:"input_psnr,omitzero"`
	SSIM      Spread `json:"ssim,omitzero"`
	InputSSIM Spread `json:"input_ssim,omitzero"`
}

// Spread describes scores of which higher is better.
type Spread struct {
	Mean   float64 `json:"mean"`
	Median float64 `json:"median"`
	Worst  float64 `json:"worst"`
}

// Summarise counts the verdicts and describes the scores of rows.
func Summarise(rows []Row) Summary {
	s := Summary{Jobs: len(rows), Verdicts: map[verdict.Verdict]int{}}
	var psnr, inputPSNR, ssim, inputSSIM []float64
	for _, row := range rows {
		s.Verdicts[row.Status()]++
		if row.Resumed {
			s.Resumed++
		}
		if score := row.Score; score != nil {
			psnr, inputPSNR = append(psnr, score.PSNR), append(inputPSNR, score.InputPSNR)
			ssim, inputSSIM = append(ssim, score.SSIM), append(inputSSIM, score.InputSSIM)
		}
	}
	if s.Scored = len(psnr); s.Scored > 0 {
		s.PSNR, s.InputPSNR, s.SSIM, s.InputSSIM = spread(psnr), spread(inputPSNR), spread(ssim), spread(inputSSIM)
	}
	return s
}

func spread(scores []float64) Spread {
	slices.Sort(scores)
	n := len(scores)
	return Spread{Mean: stat.Mean(scores, nil), Median: (scores[(n-1)/2] + scores[n/2]) / 2, Worst: scores[0]}
}
