package pipeline

import (
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

// blockage is what an earlier message means for those behind it.
type blockage int

const (
	unblocked blockage = iota
	// behindStaying: a send would overtake a message that stays.
	behindStaying
	// behindReturning: the earlier message goes back, so these must come again after it.
	behindReturning
)

var behindHeldFault = cause.Fault{
	Cause:  cause.BehindHeld,
	Detail: "an earlier message of its FIFO group stays; --requeue-skipped reaches past skipped ones",
}

// keepOrder holds or releases every entry whose turn cannot come in this page.
// Order binds each group of a FIFO queue, and all the entries behind a cursor.
func (s *session) keepOrder(p *journal.Page) {
	cursor := s.job.Cursor != ""
	if !cursor && !s.run.Spec.Source.FIFO {
		return
	}
	blocked := map[string]blockage{}
	for i := range p.Entries {
		e := &p.Entries[i]
		line := e.Message.Group
		if cursor {
			line = ""
		}
		switch blocked[line] {
		case behindReturning:
			if e.State == journal.Reserved || e.State == journal.Prepared || e.State == journal.Staying {
				p.Change(journal.Change{Index: i, State: journal.Released})
			}
			continue
		case behindStaying:
			if e.State == journal.Prepared && !s.job.Options.Discard {
				change := journal.Change{Index: i, State: journal.Staying, Fault: behindHeldFault}
				if e.Plan.Action == journal.Requeue {
					change.Fault = e.Plan.Fault
				}
				p.Change(change)
			}
		}
		blocked[line] = max(blocked[line], s.blockageOf(e))
	}
}

func (s *session) blockageOf(e *journal.Entry) blockage {
	options := s.job.Options
	switch e.State {
	case journal.Reserved, journal.Released, journal.Elsewhere:
		return behindReturning
	case journal.Newcomer:
		return behindStaying
	case journal.StayedBefore:
		// In a dry run or a copy, what stayed is mostly what went.
		if options.DryRun || options.Copy || s.fromLog() {
			return unblocked
		}
		return behindStaying
	case journal.Staying:
		switch failed := e.Plan.Action == journal.Fail || (e.Fault.Cause != "" && e.Plan.Action != journal.Pretend); {
		case s.fromLog() && failed:
			return behindReturning
		case s.fromLog(), e.Plan.Action == journal.Pretend, options.DryRun && options.RequeueSkipped && !failed:
			return unblocked
		default:
			return behindStaying
		}
	default:
		return unblocked
	}
}

// counted reports whether the entry uses up the page's quota.
func counted(e *journal.Entry) bool {
	pretended := e.State == journal.Staying && e.Plan.Action == journal.Pretend && e.Fault.Cause == ""
	return (e.Gone() || e.State == journal.Prepared || pretended) && e.Plan.Action != journal.Requeue
}

// ration releases what is past the quota, and returns how much of it is left.
func (s *session) ration(p *journal.Page, quota int) int {
	s.keepOrder(p)
	for i := range p.Entries {
		if e := &p.Entries[i]; counted(e) && e.State != journal.Prepared {
			quota--
		}
	}
	for i := range p.Entries {
		if e := &p.Entries[i]; counted(e) && e.State == journal.Prepared {
			if quota--; quota < 0 {
				p.Change(journal.Change{Index: i, State: journal.Released})
			}
		}
	}
	s.keepOrder(p)
	return max(quota, 0)
}
