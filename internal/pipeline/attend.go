package pipeline

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
)

const (
	everyPage = math.MaxInt
	// A session reads its orders this often, which bounds how long a halt takes
	// to reach it. Workers that share a run trade slots more briskly.
	attendAlone  = 250 * time.Millisecond
	attendShared = 50 * time.Millisecond
	// sessionLife is how long an idle session keeps its pages and targets.
	sessionLife = 15 * time.Second
)

// attendance is a session's standing with the journal. The session's mutex guards it.
type attendance struct {
	steps     int
	idleSince time.Time
	// briefed is closed while the orders are current.
	briefed chan struct{}
	wake    chan struct{}

	haltedBelow int
	// seek is the cursor's latest placing, or -1 until that is known.
	seek       int64
	everShared bool
	watchers   map[*journal.Page]watcher

	breakers breakers
	// lostReceive is set when a Reserve failed after it may have hidden messages.
	lostReceive atomic.Bool
}

type watcher struct {
	number int
	seek   int64
	halt   context.CancelFunc
}

func newAttendance() attendance {
	return attendance{
		idleSince: time.Now(), briefed: make(chan struct{}), wake: make(chan struct{}, 1),
		seek: -1, watchers: map[*journal.Page]watcher{},
	}
}

func (s *session) enter() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps++
}

func (s *session) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps--
	s.idleSince = time.Now()
}

func (s *session) idleFor() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.steps > 0 {
		return 0
	}
	return time.Since(s.idleSince)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// awaitOrders returns once the session knows its slots and whether it is halted.
func (s *session) awaitOrders(ctx context.Context) error {
	s.mu.Lock()
	briefed := s.briefed
	s.mu.Unlock()
	if isClosed(briefed) {
		return nil
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	select {
	case <-briefed:
		return nil
	case <-s.engine.closed:
		return context.Canceled
	case <-ctx.Done():
		return ctx.Err()
	}
}

// attend reports to the journal for as long as the session has work, gives up
// its slots when it has none, and retires it after a long rest.
func (s *session) attend() {
	interval, attending := attendAlone, false
	for {
		select {
		case <-s.engine.closed:
			if attending {
				s.report(0)
			}
			return
		case <-s.wake:
		case <-time.After(interval):
		}
		switch {
		case s.staysOn(interval):
			attending, interval = true, attendAlone
			if s.report(s.job.Options.Concurrency).Shared {
				interval = attendShared
			}
		case attending:
			attending = false
			s.report(0)
		case s.engine.retire(s):
			return
		}
	}
}

// staysOn reports whether the session had work within the given time. If not,
// the next step must wait for new orders.
func (s *session) staysOn(linger time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.steps > 0 || time.Since(s.idleSince) < linger {
		return true
	}
	if isClosed(s.briefed) {
		s.briefed = make(chan struct{})
	}
	return false
}

func (s *session) report(wanted int) journal.Assignment {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	orders, err := s.journal.Heartbeat(ctx, s.run, journal.WorkerState{Worker: s.engine.worker, Slots: wanted, Using: s.slots.commitment(wanted)})
	if err == nil {
		s.slots.resize(orders.Slots)
	} else {
		// Nothing is sent without the journal, but pages must still be able to let go.
		s.slots.resize(max(s.slots.commitment(wanted), wanted/2, 1))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.haltedBelow, s.seek = max(s.haltedBelow, orders.HaltedBelow), orders.Seek
		s.everShared = s.everShared || orders.Shared
		s.haltWatchers()
	}
	if wanted > 0 && !isClosed(s.briefed) {
		close(s.briefed)
	}
	return orders
}

// haltBelow stops this process's pages at once; other workers learn of it when they attend.
func (s *session) haltBelow(number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.haltedBelow = max(s.haltedBelow, number)
	s.haltWatchers()
}

func (s *session) haltWatchers() {
	for _, w := range s.watchers {
		cursorMoved := w.seek != 0 && (s.seek == 0 || s.seek > w.seek)
		if w.number < s.haltedBelow || cursorMoved {
			w.halt()
		}
	}
}

// untilHalted returns a context that ends when the page must take on no more
// work. Requests under way do not end with it.
func (s *session) untilHalted(ctx context.Context, p *journal.Page) (context.Context, context.CancelFunc) {
	work, halt := context.WithCancel(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers[p] = watcher{number: p.Number, seek: p.Place.Seek, halt: halt}
	s.haltWatchers()
	return work, func() {
		halt()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, p)
	}
}
