package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
	"github.com/redrive-sqs/redrive/transport"
)

const (
	// maxDoubts is how many doubtful sends a message gets, unless an outage explains them.
	maxDoubts = 5
	// maxRefusals is how often one entry may fail by itself before it is left.
	maxRefusals = 12
)

// batch is one send, and then its outcome.
type batch struct {
	to       transport.Queue
	indexes  []int
	ids      []string
	messages []transport.Outgoing
	// probe marks the one message that goes while the target's breaker is open.
	probe bool
	// leaseUntil is the earliest end of its leases, or zero.
	leaseUntil time.Time

	sent []transport.Sent
	err  error
}

func (b *batch) add(index int, e *journal.Entry, run *journal.Run) {
	out := e.Outgoing()
	if b.to.FIFO {
		// The id is that of the first doubtful send, so that the target drops a repeat even by a later run.
		sum := sha256.Sum256([]byte(cmp.Or(e.Plan.DoubtedBy, run.Name) + " " + e.Message.ID))
		out.DeduplicationID = hex.EncodeToString(sum[:20])
	}
	b.indexes, b.ids, b.messages = append(b.indexes, index), append(b.ids, e.Message.ID), append(b.messages, out)
	if b.leaseUntil.IsZero() || e.LeaseUntil.Before(b.leaseUntil) {
		b.leaseUntil = e.LeaseUntil
	}
}

// send runs beside the goroutine that owns the page, and touches only b.
func (x *sender) send(work context.Context, b *batch) {
	via := x.via(b.to.ARN)
	publish := via.Publish
	if withHeaders, ok := via.(transport.HeaderPublisher); ok {
		publish = withHeaders.PublishWithHeaders
	}
	b.err = errNotSent
	gate := x.breakers.of(b.to.ARN)
	if b.probe {
		if !gate.startProbe(time.Now()) {
			return
		}
		defer gate.endProbe()
		if !x.answers(work, b.to, gate) {
			return
		}
	}
	_ = x.request(work, x.page.Number, "publish", func(ctx context.Context) error { // The outcome is in b.
		if (!b.leaseUntil.IsZero() && !x.sendBy().Before(b.leaseUntil)) || (!b.probe && gate.open() != nil) {
			return errNotSent
		}
		began := time.Now()
		b.sent, b.err = publish(ctx, b.to, b.messages)
		switch {
		case b.err == nil || final(b.err):
			gate.answered(began)
		case !transport.Definite(b.err):
			gate.doubted(time.Now(), b.ids, b.err)
		case b.probe:
			gate.refused(time.Now(), b.err)
		}
		return b.err
	})
	b.messages = nil
}

// answers asks the target for its settings, which unlike a send can fail without a doubt.
func (x *sender) answers(work context.Context, to transport.Queue, gate *breaker) bool {
	err := x.request(work, x.page.Number, "describe", func(ctx context.Context) error {
		_, err := x.via(to.ARN).Describe(ctx, to.ARN)
		return err
	})
	if transient(err) {
		gate.refused(time.Now(), err)
	}
	return !transient(err)
}

// record puts a batch's outcome into the page.
func (x *sender) record(b *batch) {
	x.flying--
	x.spare++
	var failure error
	accepted := false
	// When every entry fails while others wait, the target is at fault and not the entries.
	mayBlame := (x.empty() && x.flying == 0) || slices.ContainsFunc(b.sent, func(sent transport.Sent) bool { return sent.Err == nil })
	for n, i := range b.indexes {
		err := b.err
		if err == nil {
			err = b.sent[n].Err
		}
		if err == nil {
			accepted = true
			x.page.Change(journal.Change{Index: i, State: journal.Published, SentID: b.sent[n].ID})
			x.advance(i)
		} else if x.recordFailure(b, i, err, mayBlame) {
			failure = err
		}
	}
	if accepted {
		x.pause.failures, x.failingSince = 0, time.Time{}
	} else if failure != nil && !time.Now().Before(x.notBefore) {
		x.delay(x.pause.next(), failure)
	}
}

// delay holds back the next batch. After some seconds of failures it hands the wait to the workflow, which can show it.
func (x *sender) delay(wait time.Duration, failure error) {
	now := time.Now()
	x.notBefore = now.Add(wait)
	if x.failingSince.IsZero() {
		x.failingSince = now
	} else if now.Sub(x.failingSince) > stepPatience {
		x.err = cmp.Or(x.err, waitf("sends keep failing: %w", failure))
	}
}

// recordFailure reports whether the failure calls for a pause before the next try.
func (x *sender) recordFailure(b *batch, index int, err error, mayBlame bool) bool {
	e := &x.page.Entries[index]
	if !errors.Is(err, errNotSent) && !transport.Definite(err) {
		x.page.Doubt(index)
		switch doubts := e.Doubts + e.CarriedDoubts; {
		case e.State == journal.Staying:
			x.leave(index, e.Fault)
		case doubts >= maxDoubts && !x.breakers.of(b.to.ARN).explains(e.Message.ID, doubts):
			x.leave(index, journal.UncertainFault)
		default:
			// A message that fails every request must not use up the doubts of others.
			x.alone[index] = x.alone[index] || doubts > 1
			x.add(index)
		}
		return true
	}
	x.page.Change(journal.Change{Index: index, State: journal.Prepared})
	if b.err == nil && transient(err) && mayBlame {
		x.refusals[index]++
	}
	switch spec := x.run.Spec; {
	case errors.Is(err, errNotSent):
		x.add(index) // It may have been renewed while it waited for a slot.
	case errors.Is(err, transport.ErrCredentials):
		x.err = cmp.Or(x.err, err)
	case unreachable(err) && b.to.ARN == spec.Target.ARN:
		x.err = advise("to_queue", err)
	case unreachable(err) && b.to.ARN == spec.Source.ARN:
		x.err = advise("requeue_skipped", err)
	case unreachable(err):
		x.leave(index, *x.targets.bar(b.to, err))
	case final(err) && b.err != nil && len(b.indexes) > 1:
		x.alone[index] = true
		x.add(index)
	case final(err) || x.refusals[index] >= maxRefusals:
		x.leave(index, cause.Fault{Cause: cause.Refused, Detail: err.Error()})
	default:
		x.add(index)
		return true
	}
	return false
}

// leave keeps a message where it is. Nothing of its FIFO group may then
// overtake it, and nothing at all may pass it behind a cursor.
func (x *sender) leave(index int, fault cause.Fault) {
	if plan := x.page.Entries[index].Plan; plan.Action == journal.Requeue && fault.Cause != cause.Uncertain {
		fault = plan.Fault
	} else if x.fromLog() && fault.Cause == cause.Uncertain {
		fault.Detail = "a send may have arrived; check the target before you replay the entry again"
	}
	x.page.Change(journal.Change{Index: index, State: journal.Staying, Fault: fault})
	if x.job.Cursor != "" {
		x.dropAfter(index)
	} else if x.fromLog() {
		x.advance(index)
	}
}
