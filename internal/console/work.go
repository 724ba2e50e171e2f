package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"
)

const (
	// mostSearches is how many searches, analyses, previews and exports run at once.
	mostSearches = 4
	// slotPatience is how long one more waits for its turn.
	slotPatience = 5 * time.Second
	// searchTimeout bounds the jq programs that people type, over all the messages that they read.
	searchTimeout = time.Minute
	// pagePatience is how long a page waits for its content before it shows that it is loading.
	pagePatience = 2 * time.Second
)

var errBusy = problem{http.StatusTooManyRequests, "The console is busy", "Several searches are running. Try again in a moment."}

// work bounds what reads whole logs, and keeps track of what outlasts its request.
type work struct {
	// ctx ends when the console stops.
	ctx   context.Context
	slots *semaphore.Weighted

	mu      sync.RWMutex
	running sync.WaitGroup
}

func newWork(ctx context.Context) *work {
	return &work{ctx: ctx, slots: semaphore.NewWeighted(mostSearches)}
}

// start calls do in the background. The console does not exit before it returns.
func (w *work) start(do func(context.Context)) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	w.running.Go(func() { do(w.ctx) })
}

// wait is for when ctx has ended. Its lock keeps a late start from adding to the group meanwhile.
func (w *work) wait() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running.Wait()
}

// limited calls do in one of the slots, and stops it after the timeout.
func (w *work) limited(ctx context.Context, timeout time.Duration, do func(context.Context) error) error {
	waiting, cancel := context.WithTimeout(ctx, slotPatience)
	defer cancel()
	if w.slots.Acquire(waiting, 1) != nil {
		return errBusy
	}
	defer w.slots.Release(1)
	ctx, cancel = context.WithTimeout(ctx, timeout)
	defer cancel()
	err := do(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return problem{http.StatusBadRequest, "That took too long", fmt.Sprintf("It was stopped after %.0f seconds. Narrow the search, or use the command line, which has no limit.", timeout.Seconds())}
	}
	return err
}

// errLoading means that a result is still being worked out, and is worth asking for again.
var errLoading = errors.New("not ready yet")

// memo works each result out once, in the background, for everyone who asks.
type memo[T any] struct {
	work           *work
	timeout, lasts time.Duration

	mu      sync.Mutex
	results *lru.Cache[string, *result[T]]
}

type result[T any] struct {
	began time.Time
	// value and err are set before done is closed.
	done  chan struct{}
	value T
	err   error
}

func newMemo[T any](w *work, size int, timeout, lasts time.Duration) *memo[T] {
	results, _ := lru.New[string, *result[T]](size) // The size is above 0.
	return &memo[T]{work: w, timeout: timeout, lasts: lasts, results: results}
}

// get returns [errLoading] if the result takes longer than patience. An error is told once, and then forgotten.
func (m *memo[T]) get(ctx context.Context, key string, patience time.Duration, compute func(context.Context) (T, error)) (value T, err error) {
	m.mu.Lock()
	r, known := m.results.Get(key)
	if !known || time.Since(r.began) > m.lasts {
		r = &result[T]{began: time.Now(), done: make(chan struct{})}
		m.results.Add(key, r)
		m.work.start(func(ctx context.Context) {
			defer close(r.done)
			r.err = m.work.limited(ctx, m.timeout, func(ctx context.Context) (err error) {
				r.value, err = compute(ctx)
				return err
			})
		})
	}
	m.mu.Unlock()
	select {
	case <-r.done:
	case <-time.After(patience):
		return value, errLoading
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if r.err != nil {
		m.results.Remove(key)
	}
	return r.value, r.err
}
