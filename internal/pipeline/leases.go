package pipeline

import (
	"context"
	"errors"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
)

// errNotSent stands for a send that was not made: its lease had run out, or its target's breaker was open.
var errNotSent = errors.New("not sent")

// lease is one entry's, on its way to and from a renewal.
type lease struct {
	index   int
	receipt string
	until   time.Time
}

// sendBy is the time at which a lease must still hold for a send to begin now.
func (s *session) sendBy() time.Time { return time.Now().Add(min(s.lease/10, time.Second)) }

// expiring lists the page's leases that are past half their time. One that has
// lapsed is not renewed: someone else may have moved the message meanwhile.
func (s *session) expiring(p *journal.Page) (due []lease) {
	now := time.Now()
	for i := range p.Entries {
		e := &p.Entries[i]
		if e.Claimed() && e.State != journal.Acked && !e.Lapsed(now) && e.Lapsed(now.Add(s.lease/2)) {
			due = append(due, lease{i, e.Message.Receipt, e.LeaseUntil})
		}
	}
	return due
}

// extend returns the leases that it renewed in time, with their new ends. The
// others lapse, and their messages are received again.
func (s *session) extend(ctx context.Context, due []lease) (renewed []lease) {
	receipts := make([]string, len(due))
	for n, l := range due {
		receipts[n] = l.receipt
	}
	for n, result := range s.onReceipts(ctx, urgent, s.extendCall(), receipts) {
		if l := due[n]; result.err == nil && result.answered.Before(l.until) {
			l.until = result.began.Add(s.lease)
			renewed = append(renewed, l)
		}
	}
	return renewed
}

// waitRenewing keeps the page's leases for the given time, and reports whether all of it passed.
func (s *session) waitRenewing(work context.Context, p *journal.Page, wait time.Duration) bool {
	for until := time.Now().Add(wait); time.Now().Before(until); {
		if !sleep(work, min(time.Until(until), s.lease/8)) {
			return false
		}
		s.recordRenewals(p, s.extend(work, s.expiring(p)))
	}
	return true
}

func (*session) recordRenewals(p *journal.Page, renewed []lease) {
	for _, l := range renewed {
		p.Renew(l.index, l.until)
	}
}
