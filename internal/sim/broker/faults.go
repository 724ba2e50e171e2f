package broker

import (
	"math/rand/v2"
	"time"
)

// Faults are the imprecise behaviours that SQS is allowed. The zero value
// has none. They affect Receive and Approximate, never the direct methods.
type Faults struct {
	// Seed decides every random choice.
	Seed uint64
	// CountLag is how old the approximate counts are. Changes made before it
	// was set show at once.
	CountLag time.Duration
	// EmptyUntil hides every message from receives until this time of the local clock.
	EmptyUntil time.Time
	// EmptyRate is the chance that a receive, long or short, returns nothing at once.
	EmptyRate float64
	// Shuffle makes a standard queue deliver any one of about this many oldest messages.
	Shuffle int
	// DuplicateRate is the chance that a standard queue delivers a message
	// again while it is in flight, which supersedes its receipt.
	DuplicateRate float64
	// DuplicateAfterDeleteRate is the chance that a standard queue delivers a
	// message once more after its delete. The counts do not include that copy.
	DuplicateAfterDeleteRate float64
	// ClockSkew is how far the broker's clock is ahead of the local one.
	ClockSkew time.Duration
}

// SetFaults replaces the faults.
func (b *Broker) SetFaults(f Faults) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if f.Seed != b.faults.Seed {
		b.random = seeded(f.Seed)
	}
	b.faults = f
	b.wakeAll()
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func (b *Broker) chance(p float64) bool { return p > 0 && b.random.Float64() < p }

// sample is what a queue held just before an instant.
type sample struct {
	before instant
	counts Counts
}

// sampleCounts keeps about a hundred samples across the count lag.
func (q *Queue) sampleCounts(now instant) {
	lag := q.broker.faults.CountLag
	for len(q.history) > 0 && q.history[0].before <= now-lag {
		q.history = q.history[1:]
	}
	if n := len(q.history); lag > 0 && (n == 0 || now-q.history[n-1].before > lag/100) {
		q.history = append(q.history, sample{now, q.counts()})
	}
}

// Approximate returns the counts that SQS would report.
func (q *Queue) Approximate() Counts {
	q.lock()
	defer q.unlock()
	if len(q.history) > 0 {
		return q.history[0].counts
	}
	return q.counts()
}

// maybeDuplicate schedules one extra delivery of e.
func (q *Queue) maybeDuplicate(e *entry, rate float64) {
	if !q.FIFO && !e.duplicateDue && q.broker.chance(rate) {
		e.duplicateDue = true
		q.duplicates = append(q.duplicates, e)
	}
}

// takeDuplicates makes up to limit of the extra deliveries.
func (q *Queue) takeDuplicates(limit int, now instant, lease time.Duration) []*entry {
	var taken []*entry
	for len(q.duplicates) > 0 && len(taken) < limit {
		e := q.duplicates[0]
		q.duplicates, e.duplicateDue = q.duplicates[1:], false
		switch e.state {
		case inFlight:
			q.deliver(e, now, lease)
		case gone:
			e.receives++
		default:
			continue
		}
		taken = append(taken, e)
	}
	return taken
}
