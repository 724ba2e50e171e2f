//go:build !unix

package main

import (
	"math"
	"os"
)

// peakMiB is unknown here, and so meets no target.
func peakMiB(*os.ProcessState) float64 { return math.NaN() }
