package pipeline

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
)

const (
	// The interval of heartbeats bounds how long a halt takes to reach a worker.
	// Workers that share a run beat faster, to hand slots to each other sooner.
	heartbeatAlone  = 250 * time.Millisecond
	heartbeatShared = 50 * time.Millisecond
)

// heartbeat reports to the journal while this worker has steps of a run, and
// applies the answer: its share of the request budget, and which pages are halted.
type heartbeat struct {
	send        func(context.Context, journal.WorkerState) (journal.Assignment, error)
	worker      string
	concurrency int
	budget      *budget
	halts       *halts
	wake        chan struct{}
	// everShared is set once another worker has had work for the run.
	everShared atomic.Bool

	mu        sync.Mutex
	steps     int
	idleSince time.Time
	// assigned is closed while the assignment is current.
	assigned chan struct{}
}

func (h *heartbeat) stepBegan() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.steps++
}

func (h *heartbeat) stepEnded() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.steps--
	h.idleSince = time.Now()
}

func (h *heartbeat) idleFor() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.steps > 0 {
		return 0
	}
	return time.Since(h.idleSince)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// awaitAssignment returns once the budget and the halts are current.
func (h *heartbeat) awaitAssignment(ctx context.Context, stop <-chan struct{}) error {
	h.mu.Lock()
	assigned := h.assigned
	h.mu.Unlock()
	if isClosed(assigned) {
		return nil
	}
	select {
	case h.wake <- struct{}{}:
	default:
	}
	select {
	case <-assigned:
		return nil
	case <-stop:
		return context.Canceled
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run beats while there are steps, and gives up the worker's slots when there
// are none. It returns when stop closes, or when it is idle and expired agrees.
func (h *heartbeat) run(stop <-chan struct{}, expired func() bool) {
	interval, hasSlots := heartbeatAlone, false
	for {
		select {
		case <-stop:
			if hasSlots {
				h.beat(0)
			}
			return
		case <-h.wake:
		case <-time.After(interval):
		}
		switch {
		case h.activeWithin(interval):
			hasSlots, interval = true, heartbeatAlone
			if h.beat(h.concurrency).Shared {
				interval = heartbeatShared
			}
		case hasSlots:
			hasSlots = false
			h.beat(0)
		case expired():
			return
		}
	}
}

// activeWithin reports whether a step ran that recently. If not, the next step waits for a new assignment.
func (h *heartbeat) activeWithin(span time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.steps > 0 || time.Since(h.idleSince) < span {
		return true
	}
	if isClosed(h.assigned) {
		h.assigned = make(chan struct{})
	}
	return false
}

func (h *heartbeat) beat(wanted int) journal.Assignment {
	const timeout = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	assignment, err := h.send(ctx, journal.WorkerState{Worker: h.worker, Slots: wanted, Using: h.budget.mostInFlight(wanted)})
	if err == nil {
		h.halts.haltBelow(assignment.HaltedBelow)
		h.halts.setSeek(assignment.Seek)
		h.everShared.CompareAndSwap(false, assignment.Shared)
		h.budget.resize(assignment.Slots)
	} else {
		// Nothing is sent without the journal, but pages must still be able to release.
		h.budget.resize(max(h.budget.mostInFlight(wanted), wanted/2, 1))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if wanted > 0 && !isClosed(h.assigned) {
		close(h.assigned)
	}
	return assignment
}
