package pipeline

import (
	"context"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
)

// sender sends a page's messages. One goroutine owns the page: each commit
// records the outcomes that have come back and marks the next batches as
// sending, and only then do those leave.
type sender struct {
	*session
	page *journal.Page
	pace *pacer
	backlog

	returned chan *batch
	flying   int
	// spare are doubt tokens that no batch uses. They are given back after the
	// commit that records the sends they stood for.
	spare int

	// notBefore delays the next batch, for the rate or after a failure.
	notBefore time.Time
	pause     backoff
	// failingSince is when sends last began to fail without one success.
	failingSince time.Time
	// refusals counts the transient failures of each entry by itself.
	refusals map[int]int
	err      error
}

func newSender(s *session, p *journal.Page, pace *pacer, indexes []int) *sender {
	ordered := s.run.Spec.Source.FIFO || (s.fromLog() && s.run.Spec.Target.FIFO)
	return &sender{
		session: s, page: p, pace: pace, backlog: newBacklog(p, indexes, ordered),
		returned: make(chan *batch, cap(s.doubts)), refusals: map[int]int{},
	}
}

// sendAll returns when nothing more can be sent, and nothing is in flight.
func (x *sender) sendAll(ctx, work context.Context) error {
	work, stop := context.WithCancel(work)
	defer stop()
	renewals := time.NewTicker(x.lease / 8)
	defer renewals.Stop()
	var renewed chan []lease
	for {
		if x.err != nil {
			stop()
		}
		starved := x.launch(ctx, work)
		sending := work.Err() == nil && x.err == nil && !x.empty()
		if !sending && x.flying == 0 && renewed == nil {
			return x.err
		}
		var token chan<- struct{}
		var due <-chan time.Time
		var halted <-chan struct{}
		if sending {
			if halted = work.Done(); starved {
				token = x.doubts
			} else {
				due = time.After(time.Until(x.notBefore))
			}
		}
		select {
		case b := <-x.returned:
			x.record(b)
			for len(x.returned) > 0 {
				x.record(<-x.returned)
			}
		case token <- struct{}{}:
			x.spare++
		case <-renewals.C:
			if leases := x.expiring(x.page); len(leases) > 0 && renewed == nil {
				done := make(chan []lease, 1)
				renewed = done
				go func() { done <- x.extend(work, leases) }()
			}
		case leases := <-renewed:
			x.recordRenewals(x.page, leases)
			renewed = nil
		case <-due:
		case <-halted:
		}
	}
}

// launch commits and starts as many batches as may go now. It reports whether
// it ran out of doubt tokens.
func (x *sender) launch(ctx, work context.Context) (starved bool) {
	var batches []*batch
	for work.Err() == nil && x.err == nil && !x.empty() && !time.Now().Before(x.notBefore) {
		if starved = !x.haveToken(); starved {
			break
		}
		if b := x.nextBatch(work); b != nil {
			x.spare--
			batches = append(batches, b)
			x.mark(b, journal.Sending)
		}
	}
	if err := x.save(ctx, x.page); err != nil {
		for _, b := range batches {
			x.mark(b, journal.Prepared)
		}
		x.spare, x.err, batches = x.spare+len(batches), err, nil
	}
	for ; x.spare > 0; x.spare-- {
		<-x.doubts
	}
	for _, b := range batches {
		x.flying++
		go func() {
			x.send(work, b)
			x.returned <- b
		}()
	}
	return starved
}

func (x *sender) haveToken() bool {
	if x.spare == 0 {
		select {
		case x.doubts <- struct{}{}:
			x.spare++
		default:
		}
	}
	return x.spare > 0
}

func (x *sender) mark(b *batch, state journal.State) {
	for _, i := range b.indexes {
		x.page.Change(journal.Change{Index: i, State: state})
	}
}

// nextBatch returns nil when the rate says wait, or the entries at hand cannot go.
func (x *sender) nextBatch(work context.Context) *batch {
	to, err := x.target(work, x.page.Number, x.nextTarget())
	if err != nil {
		if work.Err() == nil {
			x.err = err
		}
		return nil
	}
	indexes := x.pick(x.pace.batch, to.queue.FIFO)
	gate := x.breakers.of(x.nextTarget())
	outage := gate.open()
	if outage != nil {
		probe, doubts := x.leastDoubted()
		indexes = []int{probe}
		if x.page.Entries[probe].Lapsed(x.sendBy()) {
			x.remove(indexes)
			return nil
		}
		x.delay(breakerPoll, outage)
		if !gate.probeDue(time.Now(), doubts) {
			return nil
		}
	}
	if to.fault == nil && to.queue.ARN != x.run.Spec.Source.ARN {
		if wait := x.pace.take(len(indexes)); wait > 0 {
			x.notBefore = time.Now().Add(wait)
			return nil
		}
	}
	x.remove(indexes)
	b := &batch{to: to.queue, probe: outage != nil}
	sendBy := x.sendBy()
	for _, i := range indexes {
		switch e := &x.page.Entries[i]; {
		case to.fault != nil:
			x.leave(i, *to.fault)
		case !e.Lapsed(sendBy):
			b.add(i, e, x.run)
		}
	}
	if len(b.indexes) == 0 {
		return nil
	}
	return b
}
