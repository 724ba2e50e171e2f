package pipeline

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redrive-sqs/redrive/transport"
)

// stepPatience is how long a step repeats failing requests before it hands the
// wait to the workflow, which can show it.
const stepPatience = 8 * time.Second

// request makes one call to the broker within the run's concurrency. Only the
// wait for a slot ends with ctx: an abandoned call would leave its outcome unknown.
func (s *session) request(ctx context.Context, priority int, operation string, call func(context.Context) error) error {
	if s.slots.acquire(ctx, priority) != nil {
		return context.Canceled
	}
	defer s.slots.release()
	growStack(0)
	started := time.Now()
	err := call(context.WithoutCancel(ctx))
	if observe := s.engine.Observe; observe != nil && !errors.Is(err, errNotSent) {
		observe(operation, time.Since(started), err)
	}
	return err
}

// growStack makes room for a request's deep calls while there are few frames to
// copy. Growing twice from deep inside the AWS SDK costs a tenth of a request.
//
//go:noinline
func growStack(at int) byte {
	var frame [20 << 10]byte
	return frame[at]
}

// backoff spaces the attempts at something that keeps failing.
type backoff struct {
	giveUpAt time.Time
	failures int
}

func (b *backoff) next() time.Duration {
	const first, longest = 20 * time.Millisecond, time.Second
	ceiling := min(first<<min(b.failures, 10), longest)
	b.failures++
	return ceiling/2 + rand.N(ceiling/2)
}

// wait reports whether another attempt should follow.
func (b *backoff) wait(ctx context.Context) bool {
	return time.Now().Before(b.giveUpAt) && sleep(ctx, b.next())
}

// sleep reports whether it ran its course.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// retry repeats a call that is safe to repeat, while it fails transiently.
func retry(ctx context.Context, patience time.Duration, call func() error) error {
	pause := backoff{giveUpAt: time.Now().Add(patience)}
	for {
		if err := call(); !transient(err) || !pause.wait(ctx) {
			return err
		}
	}
}

// receiptCall is a request about deliveries in the run's queue.
type receiptCall struct {
	operation string
	call      func(ctx context.Context, from transport.Queue, receipts []string) ([]error, error)
}

func (s *session) ackCall() receiptCall     { return receiptCall{"ack", s.source.Ack} }
func (s *session) releaseCall() receiptCall { return receiptCall{"release", s.source.Release} }

func (s *session) extendCall() receiptCall {
	return receiptCall{"extend", func(ctx context.Context, from transport.Queue, receipts []string) ([]error, error) {
		return s.source.Extend(ctx, from, receipts, s.lease)
	}}
}

// receiptResult is the outcome for one receipt, and the times between which the broker acted.
type receiptResult struct {
	err             error
	began, answered time.Time
}

// onReceipts makes the call for every receipt, in batches, and repeats it for
// just the entries that fail transiently.
func (s *session) onReceipts(ctx context.Context, priority int, c receiptCall, receipts []string) []receiptResult {
	results := make([]receiptResult, len(receipts))
	batches := (len(receipts) + transport.MaxBatch - 1) / transport.MaxBatch
	var next atomic.Int64
	var hopeless atomic.Pointer[error]
	var callers sync.WaitGroup
	for range min(batches, s.job.Options.Concurrency) {
		callers.Go(func() {
			for batch := int(next.Add(1)) - 1; batch < batches; batch = int(next.Add(1)) - 1 {
				from, to := batch*transport.MaxBatch, min((batch+1)*transport.MaxBatch, len(receipts))
				if err := hopeless.Load(); err != nil {
					for i := from; i < to; i++ {
						results[i].err = *err
					}
				} else if err := s.onBatch(ctx, priority, c, receipts[from:to], results[from:to]); err != nil {
					hopeless.Store(&err)
				}
			}
		})
	}
	callers.Wait()
	return results
}

// onBatch fills results, and returns an error that further batches would meet too.
func (s *session) onBatch(ctx context.Context, priority int, c receiptCall, receipts []string, results []receiptResult) error {
	pending := make([]int, len(receipts))
	for i := range pending {
		pending[i] = i
	}
	var callErr error
	_ = retry(ctx, stepPatience, func() error { // Every outcome is in results.
		batch := make([]string, len(pending))
		for n, i := range pending {
			batch[n] = receipts[i]
		}
		var began time.Time
		var failures []error
		callErr = s.request(ctx, priority, c.operation, func(ctx context.Context) (err error) {
			began = time.Now()
			failures, err = c.call(ctx, s.run.Spec.Source, batch)
			return err
		})
		answered := time.Now()
		var again []int
		var worst error
		for n, i := range pending {
			if results[i] = (receiptResult{callErr, began, answered}); callErr == nil {
				results[i].err = failures[n]
			}
			if transient(results[i].err) {
				again, worst = append(again, i), results[i].err
			}
		}
		pending = again
		return worst
	})
	if over(callErr) {
		return nil
	}
	return callErr
}

// over reports whether the broker has no more use for the receipt, whether or not the call did its work.
func over(err error) bool {
	return err == nil || errors.Is(err, transport.ErrStaleReceipt) || errors.Is(err, transport.ErrRejected)
}
