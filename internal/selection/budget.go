package selection

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	// timeLimit is how long a program may run on one message.
	timeLimit = time.Second
	// maxCharge is the most that one gap between checks counts toward
	// timeLimit, so that a process that was suspended does not fail a message.
	maxCharge = timeLimit / 4
	// stepsPerCheck is fewer instructions than a loop needs to double a value twice.
	stepsPerCheck = 16
	// A program under which the heap grows by suspectGrowth goes on alone, and
	// is stopped when the heap has grown by memoryLimit more.
	suspectGrowth = 32 << 20
	memoryLimit   = 128 << 20
)

// stopped is why a program was stopped. Its text goes into a fault.
type stopped string

func (s stopped) Error() string { return string(s) }

const (
	errTime      stopped = "ran for more than a second on this message"
	errMemory    stopped = "used too much memory on this message"
	errCrashed   stopped = "crashed jq on this message"
	errCancelled stopped = "was interrupted"
)

// running bounds the programs that run at once in the process, and so their
// memory, however many pages and runs there are.
var running = make(chan struct{}, 4)

// suspects admits one program at a time. Go measures only the whole heap, so
// this keeps one program's memory from being charged to another.
var suspects = make(chan struct{}, 1)

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// supervise calls run with a context that holds gojq to the limits. gojq cannot
// be stopped inside one builtin, so a run that is stuck there is left behind, to
// end when the builtin does.
func supervise(ctx context.Context, run func(context.Context) ([]any, error)) ([]any, error) {
	type outcome struct {
		results []any
		err     error
	}
	select {
	case running <- struct{}{}:
		defer func() { <-running }()
	case <-ctx.Done():
		return nil, errCancelled
	}
	b := &budget{Context: ctx}
	defer b.release()
	defer b.abandoned.Store(true)

	done := make(chan outcome, 1)
	go func() {
		o := outcome{err: errCrashed}
		defer func() {
			_ = recover() // The outcome says so already.
			b.collectGarbage()
			b.release()
			done <- o
		}()
		b.checked = time.Now()
		o.results, o.err = run(b)
	}()

	watch := time.NewTicker(maxCharge)
	defer watch.Stop()
	var checks int64
	for stuck := time.Duration(0); stuck < timeLimit; {
		select {
		case o := <-done:
			return o.results, o.err
		case <-ctx.Done():
			return nil, errCancelled
		case <-watch.C:
			stuck += maxCharge
			if now := b.checks.Load(); now != checks || b.waiting.Load() {
				checks, stuck = now, 0
			}
		}
	}
	return nil, errTime
}

// budget is the context of one run. gojq calls Done before every instruction,
// on the run's goroutine, and that is where the limits are checked.
type budget struct {
	context.Context

	// These are shared with the supervisor.
	checks                      atomic.Int64
	abandoned, waiting, suspect atomic.Bool

	steps             int
	checked           time.Time
	spent, measuredAt time.Duration
	baseline          int64
	err               error
}

func (b *budget) Err() error { return b.err }

func (b *budget) Done() <-chan struct{} {
	if b.steps++; b.steps%stepsPerCheck == 0 && b.err == nil {
		b.err = b.check()
	}
	if b.err != nil {
		return closed
	}
	return nil
}

func (b *budget) check() error {
	b.checks.Add(1)
	gap := time.Since(b.checked)
	b.checked = b.checked.Add(gap)
	b.spent += min(gap, maxCharge)
	switch {
	case b.abandoned.Load():
		return errCancelled
	case b.spent > timeLimit:
		return errTime
	case b.spent-b.measuredAt < time.Millisecond: // Too soon to have filled much memory.
		return nil
	}
	b.measuredAt = b.spent
	return b.checkMemory()
}

func (b *budget) checkMemory() error {
	heap := heapBytes()
	if b.baseline == 0 || heap < b.baseline {
		b.baseline = heap
	}
	switch growth, suspect := heap-b.baseline, b.suspect.Load(); {
	case !suspect && growth > suspectGrowth:
		defer b.pause()()
		select {
		case suspects <- struct{}{}:
			b.suspect.Store(true)
			b.baseline = heapBytes()
		case <-b.Context.Done():
			return errCancelled
		}
	case suspect && growth > memoryLimit:
		defer b.pause()()
		runtime.GC() // Garbage does not count.
		if heapBytes()-b.baseline > memoryLimit*3/4 {
			return errMemory
		}
	}
	return nil
}

// pause stops the clock until the function that it returns is called.
func (b *budget) pause() (resume func()) {
	b.waiting.Store(true)
	return func() {
		b.checked = time.Now()
		b.waiting.Store(false)
	}
}

// collectGarbage frees what a stopped suspect had built. Otherwise that would
// count in the next one's baseline, and each could grow further than the last.
func (b *budget) collectGarbage() {
	if b.suspect.Load() && b.err != nil {
		defer b.pause()()
		runtime.GC()
	}
}

func (b *budget) release() {
	if b.suspect.Swap(false) {
		<-suspects
	}
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
