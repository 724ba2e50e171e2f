package pipeline

import (
	"context"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

// refillTime bounds how long a page of a FIFO queue keeps taking more messages.
const refillTime = 3 * time.Second

// Publish brings the page's prepared messages to their destination.
//
// A FIFO queue shows ten messages of a group at a time, so a page of it could
// be as small as that. Instead of costing four activities for each ten, such a
// page acks what it has sent and fills itself again, up to its limit.
func (e *Engine) Publish(ctx context.Context, ref wire.Page) (result wire.Published, err error) {
	err = e.onPage(ctx, ref, func(s *session, p *journal.Page) error {
		if p.Settled != nil {
			result.Unfinished = p.Settled.Released > 0
			return nil
		}
		if off, err := s.offCursor(ctx, p); off || err != nil {
			result.Unfinished = true
			return err
		}
		work, done := s.untilHalted(ctx, p)
		defer done()
		p.DoubtSends()
		pace := newPacer(ref.Rate)
		stopAt := time.Now().Add(min(refillTime, s.lease/4))
		for more := true; more; {
			quota := s.ration(p, ref.Quota)
			if err := s.deliver(ctx, work, p, pace); err != nil {
				return err
			}
			result.Unfinished = s.unfinished(p)
			if more = !result.Unfinished && work.Err() == nil && time.Now().Before(stopAt); more {
				if more, err = s.refill(ctx, work, p, ref, quota); err != nil {
					return err
				}
			}
		}
		return s.save(ctx, p)
	})
	return result, err
}

func (s *session) unfinished(p *journal.Page) bool {
	for i := range p.Entries {
		e := &p.Entries[i]
		switch e.State {
		case journal.Reserved, journal.Prepared, journal.Released:
			return true
		}
		if s.job.Cursor != "" && s.blockageOf(e) != unblocked {
			return true
		}
	}
	return false
}

func (s *session) deliver(ctx, work context.Context, p *journal.Page, pace *pacer) error {
	admitted, err := s.admit(ctx, p)
	if err != nil || work.Err() != nil {
		return err
	}
	var sends, local []int
	for _, i := range admitted {
		switch e := &p.Entries[i]; {
		case e.Plan.Action == journal.Pretend:
			p.Change(journal.Change{Index: i, State: journal.Staying})
		case e.Plan.Action == journal.Drop || e.Plan.SentBefore:
			local = append(local, i)
		default:
			sends = append(sends, i)
		}
	}
	if s.job.Options.Discard && !s.waitRenewing(work, p, pace.timeFor(len(local))) {
		return nil
	}
	if err := s.publishLocally(ctx, p, local); err != nil {
		return err
	}
	return newSender(s, p, pace, sends).sendAll(ctx, work)
}

// publishLocally publishes the entries that need no send: the commit is all.
func (s *session) publishLocally(ctx context.Context, p *journal.Page, indexes []int) error {
	var published []int
	now := time.Now()
	for _, i := range indexes {
		if !p.Entries[i].Lapsed(now) {
			published = append(published, i)
			p.Change(journal.Change{Index: i, State: journal.Published})
		}
	}
	if len(published) == 0 {
		return nil
	}
	err := s.save(ctx, p)
	if err != nil {
		for _, i := range published {
			p.Change(journal.Change{Index: i, State: journal.Prepared}) // Not on disk, so not to be deleted.
		}
	}
	return err
}

// admit returns the prepared entries for which the run's log has room, in
// order. When it has room for none, the page waits.
func (s *session) admit(ctx context.Context, p *journal.Page) ([]int, error) {
	var log journal.Log
	if id := s.run.Spec.WriteLog; id != 0 {
		var err error
		if log, err = s.currentLog(ctx, id); err != nil {
			return nil, err
		}
	}
	var admitted []int
	room := log.Room()
	for i := range p.Entries {
		e := &p.Entries[i]
		if e.State != journal.Prepared {
			continue
		}
		if log.MaxBytes > 0 && e.Plan.Action != journal.Requeue {
			size := int64(e.Size())
			if size > log.MaxBytes {
				p.Change(journal.Change{Index: i, State: journal.Staying, Fault: cause.Fault{
					Cause: cause.TooLarge, Detail: "it is larger than the log's whole quota",
				}})
				s.keepOrder(p)
				continue
			}
			if room -= size; room < 0 {
				break
			}
		}
		admitted = append(admitted, i)
	}
	if room >= 0 || len(admitted) > 0 {
		return admitted, nil
	}
	if p.Tally().Redriven > 0 {
		return nil, nil // Let the page close, so that what it has logged is acked.
	}
	s.recordRenewals(p, s.extend(ctx, s.expiring(p)))
	if err := s.save(ctx, p); err != nil {
		return nil, err
	}
	return nil, waitf("the log %q is full (%d of %d bytes); trim it with `redrive log trim`, or raise its quota with `redrive log limit`",
		log.Name, log.Bytes, log.MaxBytes)
}

// currentLog reads a log after dropping what is past its age limit.
func (s *session) currentLog(ctx context.Context, id int64) (journal.Log, error) {
	log, err := s.journal.LogByID(ctx, id)
	if err != nil {
		return log, err
	}
	if expired, err := s.journal.ExpireLog(ctx, log); err != nil || expired == 0 {
		return log, err
	}
	return s.journal.LogByID(ctx, id)
}

// refill acks what a page of a FIFO queue has sent, which frees its groups,
// and takes their next messages. It reports whether it got any.
func (s *session) refill(ctx, work context.Context, p *journal.Page, ref wire.Page, quota int) (bool, error) {
	size := 0
	for i := range p.Entries {
		size += p.Entries[i].Size()
	}
	ref.Limit, ref.Probe = min(ref.Limit-len(p.Entries), quota), false
	if options := s.job.Options; !s.run.Spec.Source.FIFO || options.DryRun || options.Copy || ref.Limit <= 0 || size >= pageBytes/2 {
		return false, nil
	}
	if acked, err := s.ackPublished(ctx, p); err != nil || acked == 0 {
		return false, nil //nolint:nilerr // Ack tries again, and deals with the error.
	}
	if err := s.save(ctx, p); err != nil {
		return false, err
	}
	h := s.harvest(work, ref) // Its error is the next Reserve's to meet and report.
	if len(h.deliveries) == 0 && !h.found.Lost {
		return false, nil
	}
	found, err := s.claim(ctx, p, h.deliveries, h.found)
	if err != nil {
		return false, err
	}
	return found.Taken > 0, s.decideAll(work, p)
}
