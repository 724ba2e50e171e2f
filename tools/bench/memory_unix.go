//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// peakMiB is the most memory that a process had resident.
func peakMiB(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" { // It counts bytes, where others count KiB.
		return peak / (1 << 20)
	}
	return peak / (1 << 10)
}
