package broker

import (
	"cmp"
	"slices"
)

// Put adds a message without validating it, and returns its id. An empty ID or
// SentAt is filled in. A deduplication id counts as it does for a send.
func (q *Queue) Put(m Message) string {
	now := q.lock()
	defer q.unlock()
	return q.accept(m, now, q.settings.Delay).ID
}

// Messages returns every message in order of arrival, and changes nothing.
func (q *Queue) Messages() []Delivery {
	q.lock()
	all := make([]Delivery, 0, len(q.entries))
	for _, e := range q.entries {
		all = append(all, q.view(e))
	}
	q.unlock()
	slices.SortFunc(all, func(a, b Delivery) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return all
}

// Take removes and returns up to limit of the messages that can be delivered, oldest first.
func (q *Queue) Take(limit int) []Delivery {
	q.lock()
	defer q.unlock()
	var taken []Delivery
	for q.ready.Len() > 0 && len(taken) < limit {
		_, g, _ := q.ready.Min()
		_, e, _ := g.visible.Min()
		taken = append(taken, q.view(e))
		q.move(e, gone, 0)
	}
	return taken
}

// Counts returns the exact counts.
func (q *Queue) Counts() Counts {
	q.lock()
	defer q.unlock()
	return q.counts()
}

// Lapse ends every lease and delay now.
func (q *Queue) Lapse() {
	q.lock()
	defer q.unlock()
	q.showHidden(never)
}

// Purge deletes every message.
func (q *Queue) Purge() {
	q.lock()
	defer q.unlock()
	q.purge()
}

// Drop deletes the queue and its messages.
func (q *Queue) Drop() {
	q.lock()
	defer q.unlock()
	if !q.deleted {
		q.deleted = true
		delete(q.broker.queues, q.ARN)
		q.purge()
	}
}

func (q *Queue) purge() {
	clear(q.entries)
	clear(q.groups)
	q.ready.Clear()
	q.hidden.Clear()
	q.duplicates, q.inFlight, q.attempts = nil, 0, recent[attempt]{}
	q.wake()
}
