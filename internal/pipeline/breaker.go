package pipeline

import (
	"sync"
	"time"
)

const (
	// failuresToOpen is how many sends in a row must end in doubt before all stop.
	failuresToOpen = 2
	// breakerPoll is how often a waiting page looks at an open breaker.
	breakerPoll = 100 * time.Millisecond
	// The longest waits after a probe that cost a doubt, and after one that cost none.
	longestAfterDoubt, longestAfterRefusal = time.Minute, 2 * time.Second
)

// probeAge is how old an outage must be before a message with that many doubts
// is a probe. It keeps a page of few messages from using up their doubts.
var probeAge = [maxDoubts]time.Duration{2: 3 * time.Second, 3: 15 * time.Second, 4: 75 * time.Second}

// breaker is a circuit breaker for one target. It opens when sends end in doubt
// together. Then only one probe at a time goes out, until the target answers one.
type breaker struct {
	mu       sync.Mutex
	failures int
	cause    error
	// since is when the outage began, and doubts counts those that it gave each message.
	since  time.Time
	doubts map[string]int

	probing   bool
	nextProbe time.Time
}

// open returns why sends have stopped, or nil.
func (b *breaker) open() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failures < failuresToOpen {
		return nil
	}
	return b.cause
}

// probeDue reports whether a message with so many doubts may be the next probe.
func (b *breaker) probeDue(now time.Time, doubts int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return !b.probing && !now.Before(b.nextProbe) && now.Sub(b.since) >= probeAge[min(doubts, maxDoubts-1)]
}

// startProbe reports whether the caller may probe now. If so, it must call endProbe.
func (b *breaker) startProbe(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.probing || now.Before(b.nextProbe) {
		return false
	}
	b.probing = true
	return true
}

func (b *breaker) endProbe() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.probing = false
}

// answered closes the breaker. Only a send that began during the outage ends
// it, since an older one says nothing about the present.
func (b *breaker) answered(began time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failures = 0
	if began.After(b.since) {
		b.doubts = nil
	}
}

// doubted records a send of these messages whose outcome is unknown.
func (b *breaker) doubted(now time.Time, ids []string, cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.doubts == nil {
		b.since, b.doubts = now, map[string]int{}
	}
	for _, id := range ids {
		b.doubts[id]++
	}
	b.failures++
	b.delayProbe(now, longestAfterDoubt, cause)
}

// refused records a probe that failed with nothing sent.
func (b *breaker) refused(now time.Time, cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.delayProbe(now, longestAfterRefusal, cause)
}

func (b *breaker) delayProbe(now time.Time, longest time.Duration, cause error) {
	b.cause, b.nextProbe = cause, now.Add(min(max(now.Sub(b.since)/3, breakerPoll), longest))
}

// explains reports whether one outage, which other messages met too, gave a message all its doubts.
func (b *breaker) explains(id string, doubts int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.doubts) > 1 && b.doubts[id] >= doubts
}
