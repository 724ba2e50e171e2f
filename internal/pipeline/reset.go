package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/internal/wire"
)

// Reset decides what becomes of each reserved message, and how it will look when sent.
func (e *Engine) Reset(ctx context.Context, ref wire.Page) (prepared wire.Prepared, err error) {
	err = e.onPage(ctx, ref, func(s *session, p *journal.Page) error {
		work, done := s.halts.watch(ctx, p)
		defer done()
		if err := s.planner.planPage(work, p); err != nil {
			return err
		}
		for i := range p.Entries {
			if entry := &p.Entries[i]; entry.State == journal.Prepared {
				prepared.Ready++
				if target := entry.Plan.Target; entry.Plan.Action == journal.Send && !slices.Contains(prepared.Targets, target) {
					prepared.Targets = append(prepared.Targets, target)
				}
			}
		}
		return s.save(ctx, p)
	})
	return prepared, err
}

// planPage plans the page's reserved entries. Those that it has no time for,
// behind slow programs or a halt, stay reserved and go back uncounted.
func (pl planner) planPage(work context.Context, p *journal.Page) error {
	var indexes []int
	var views []*message.View
	var identities []journal.Identity
	for i := range p.Entries {
		if e := &p.Entries[i]; e.State == journal.Reserved {
			v := pl.viewOf(e)
			indexes, views = append(indexes, i), append(views, v)
			identities = append(identities, journal.Identity{ID: e.Message.ID, MetaID: v.MetaID})
		}
	}
	if len(indexes) == 0 {
		return nil
	}
	pasts, err := pl.journal.Pasts(context.WithoutCancel(work), pl.run, identities)
	if err != nil {
		return err
	}
	pl.priority, pl.samples = p.Number, pl.run.SampleLimit()
	if pl.matches, err = pl.kind.newMatcher(context.WithoutCancel(work), identities); err != nil {
		return err
	}
	const longest = 5 * time.Second
	stopAt := time.Now().Add(min(time.Duration(pl.options.Lease)/4, longest))
	decisions := make([]decision, 0, len(indexes))
	for n, i := range indexes {
		plan, err := pl.plan(work, &p.Entries[i], views[n], pasts[n])
		if isClosed(work.Done()) || errors.Is(err, context.Canceled) {
			break
		}
		if err := cmp.Or(err, pl.rules.checkRunaway()); err != nil {
			return err
		}
		decisions = append(decisions, newDecision(i, plan, views[n], pasts[n]))
		views[n] = nil // It may hold an inflated payload.
		if time.Now().After(stopAt) {
			break
		}
	}
	if err := pl.skipDuplicates(context.WithoutCancel(work), p, decisions); err != nil {
		return err
	}
	for i := range decisions {
		p.Decide(decisions[i].index, decisions[i].plan)
	}
	return nil
}
