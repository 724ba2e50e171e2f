package cli

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
)

func tuneRuntime() {
	// With as few threads as cores, SQS's replies wait behind the long steps of a
	// page. With more, the system's scheduler lets them in at once.
	const fewestThreads = 8
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < fewestThreads {
		runtime.GOMAXPROCS(fewestThreads)
	}
}

// collectLessOften suits a command that makes much garbage and keeps little, whose small heap
// would otherwise be collected many times a second. The limit keeps a larger heap from growing likewise.
func collectLessOften() {
	const percent, limit = 400, 160 << 20
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}
}

// startProfile writes a CPU profile until stop is called, if REDRIVE_CPU_PROFILE names a file for it.
func startProfile() (stop func(), err error) {
	path := os.Getenv("REDRIVE_CPU_PROFILE")
	if path == "" {
		return func() {}, nil
	}
	file, err := os.Create(path)
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		return nil, fmt.Errorf("REDRIVE_CPU_PROFILE: %w", err)
	}
	return func() {
		pprof.StopCPUProfile()
		_ = file.Close() // The profile is already written.
	}, nil
}
