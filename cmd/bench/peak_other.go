//go:build !unix

package main

import (
	"math"
	"os"
)

// peakBytes returns NaN, since only Unix tells the peak memory of a finished process.
func peakBytes(*os.ProcessState) float64 { return math.NaN() }
