package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire"
)

// Hold looks after what a run hides outside its pages. It renews leases,
// deletes further deliveries of published messages, and releases what it is asked to.
func (e *Engine) Hold(ctx context.Context, h wire.Holding) (held wire.Held, err error) {
	s, err := e.join(ctx, h.Run)
	if err != nil {
		return held, err
	}
	defer s.leave()
	const chunk = 5000
	for after := ""; ; {
		holds, err := s.journal.Holds(ctx, s.run, after, chunk)
		if err == nil && len(holds) > 0 {
			err = s.tend(ctx, holds, h, &held)
		}
		if err != nil || len(holds) < chunk {
			return held, err
		}
		after = holds[len(holds)-1].ID
	}
}

func (s *session) tend(ctx context.Context, holds []journal.Hold, h wire.Holding, held *wire.Held) error {
	var toDelete, toRelease, toRenew, ended, renewed []journal.Hold
	now := time.Now()
	for _, hold := range holds {
		live := now.Before(hold.LeaseUntil)
		switch release := h.ReleaseAll || hold.Fate == journal.Return || (h.ReleaseNewcomers && hold.Newcomer()); {
		case hold.Fate == journal.Delete:
			toDelete = append(toDelete, hold)
		case release && live:
			toRelease = append(toRelease, hold)
		case release:
			ended = append(ended, hold)
		case live:
			held.Total++
			if hold.Fate == journal.Await {
				held.Waiting++
			}
			if hold.LeaseUntil.Sub(now) < s.lease*2/3 {
				toRenew = append(toRenew, hold)
			}
		case hold.Fate == journal.Keep:
			// A lapsed hold is remembered, so that meeting its message again is not taken for progress.
			held.Lapsed++
		}
	}
	var failure error
	apply := func(c receiptCall, holds []journal.Hold, done func(journal.Hold, receiptResult)) {
		receipts := make([]string, len(holds))
		for n, hold := range holds {
			receipts[n] = hold.Receipt
		}
		for n, result := range s.onReceipts(ctx, urgent, c, receipts) {
			if over(result.err) {
				done(holds[n], result)
			} else {
				failure = cmp.Or(failure, advise(s.sourceOption(), result.err))
			}
		}
	}
	end := func(hold journal.Hold, _ receiptResult) { ended = append(ended, hold) }
	before := len(ended)
	if apply(s.ackCall(), toDelete, end); h.ReleaseAll {
		// What cannot be deleted must not stay hidden either. The next run owes its ack.
		deleted := map[string]bool{}
		for _, hold := range ended[before:] {
			deleted[hold.ID] = true
		}
		toRelease = append(toRelease, slices.DeleteFunc(toDelete, func(hold journal.Hold) bool { return deleted[hold.ID] })...)
	}
	apply(s.releaseCall(), toRelease, end)
	apply(s.extendCall(), toRenew, func(hold journal.Hold, result receiptResult) {
		if result.err == nil {
			hold.LeaseUntil = result.began.Add(s.lease)
			renewed = append(renewed, hold)
		}
	})
	err := s.journal.UpdateHolds(ctx, s.run, renewed, ended)
	if h.ReleaseAll && errors.Is(err, journal.ErrUnwritable) {
		err = nil // The messages are visible, which is what matters.
	}
	return cmp.Or(failure, err)
}
