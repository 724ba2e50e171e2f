package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/message/stamp"
	"github.com/redrive-sqs/redrive/internal/wire"
)

// pageBytes bounds the messages of one page, give or take a receive.
const pageBytes = 8 << 20

// Reserve fills a page from the source. Repeated, it returns its first answer.
func (e *Engine) Reserve(ctx context.Context, ref wire.Page) (found wire.Reserved, err error) {
	err = e.onPage(ctx, ref, func(s *session, p *journal.Page) error {
		if p.Settled != nil {
			// A draining worker can close a page before its Reserve has been heard of.
			if found = (wire.Reserved{Taken: 1, Next: ref.Place, Ahead: s.aheadOf(ref.Place)}); p.Settled.Empty != nil {
				found = *p.Settled.Empty
			}
			return nil
		}
		if p.Reserved == nil {
			if err := s.fill(ctx, p, ref); err != nil {
				return err
			}
		}
		if found = *p.Reserved; found.Taken > 0 {
			return nil
		}
		// Closing even an empty page keeps a replaced attempt from filling it later.
		closed := p.Tally()
		closed.Empty = &found
		return s.journal.ClosePage(ctx, p, closed)
	})
	return found, err
}

func (s *session) fill(ctx context.Context, p *journal.Page, ref wire.Page) error {
	p.Place = ref.Place
	work, done := s.untilHalted(ctx, p)
	defer done()
	take := s.receive
	if s.fromLog() {
		take = s.readLog
	}
	deliveries, found, err := take(work, ref)
	found.Lost = s.lostReceive.Swap(false) || found.Lost
	if err != nil && len(deliveries) == 0 {
		if found.Lost {
			s.lostReceive.Store(true)
		}
		return err
	}
	_, err = s.claim(ctx, p, deliveries, found)
	return err
}

// claim stores deliveries in the page. If it cannot, it gives them back.
func (s *session) claim(ctx context.Context, p *journal.Page, deliveries []journal.Entry, found wire.Reserved) (wire.Reserved, error) {
	if s.run.Spec.WriteLog != 0 && !s.run.Spec.Source.FIFO {
		// Polls return in any order; a log should have the messages as they were sent.
		slices.SortStableFunc(deliveries, func(a, b journal.Entry) int { return a.Message.SentAt.Compare(b.Message.SentAt) })
	}
	var claimed wire.Reserved
	err := persist(ctx, func(ctx context.Context) (err error) {
		if err = s.markNewcomers(ctx, deliveries); err == nil {
			claimed, err = s.journal.Claim(ctx, p, deliveries, found)
		}
		return err
	})
	// A commit whose answer was lost may have stored them, and then they are the next attempt's to send.
	if err != nil && !s.fromLog() && !s.stored(ctx, p, deliveries) {
		receipts := make([]string, len(deliveries))
		for i := range deliveries {
			receipts[i] = deliveries[i].Message.Receipt
		}
		s.onReceipts(context.WithoutCancel(ctx), urgent, s.releaseCall(), receipts) // What this misses comes back after the lease.
	}
	return claimed, err
}

// stored reports whether the journal's page may hold these very deliveries.
func (s *session) stored(ctx context.Context, p *journal.Page, deliveries []journal.Entry) bool {
	latest := &journal.Page{Run: p.Run, Number: p.Number}
	if len(deliveries) == 0 || s.journal.Refresh(context.WithoutCancel(ctx), latest) != nil {
		return true
	}
	return slices.ContainsFunc(latest.Entries, func(e journal.Entry) bool { return e.Message.Receipt == deliveries[0].Message.Receipt })
}

// markNewcomers sets aside what was first sent after the run began, and the
// run's own bounces whatever their time says.
func (s *session) markNewcomers(ctx context.Context, deliveries []journal.Entry) error {
	cutoff := s.run.Spec.Cutoff
	if cutoff.IsZero() {
		return nil
	}
	// The clocks agree to within this, so no send of the run can seem older.
	const clockDoubt = 5 * time.Second
	var unsure []string
	for i := range deliveries {
		e := &deliveries[i]
		mark, stamped := stamp.Read(e.Message.Headers)
		if e.Message.SentAt.After(cutoff) || (stamped && mark.Run == s.run.Name) {
			e.State = journal.Newcomer
		} else if cutoff.Sub(e.Message.SentAt) < clockDoubt {
			unsure = append(unsure, e.Message.ID)
		}
	}
	if len(unsure) == 0 {
		return nil
	}
	ours, err := s.journal.SentUnstamped(ctx, s.run.Name, unsure)
	for i := range deliveries {
		if ours[deliveries[i].Message.ID] {
			deliveries[i].State = journal.Newcomer
		}
	}
	return err
}

// Halt stops the sends of the pages numbered below h.Below, on every worker.
func (e *Engine) Halt(ctx context.Context, h wire.Halting) error {
	s, err := e.sessionFor(ctx, h.Run)
	if err != nil {
		return err
	}
	defer s.leave()
	s.haltBelow(h.Below)
	// A journal that cannot be written stops every send by itself.
	if err := e.Journal.Halt(ctx, s.run, h.Below); !errors.Is(err, journal.ErrUnwritable) {
		return err
	}
	return nil
}
