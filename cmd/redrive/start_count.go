package main

import (
	"context"
	"maps"
	"slices"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/cli/session"
	"github.com/redrive-sqs/redrive/starter"
)

// countMatches makes a dry run of a redrive, and says what the redrive would do.
func (a *app) countMatches(ctx context.Context, in redrive.Input) error {
	in.DryRun = true
	in.Rate, in.MaxTargetDepth, in.CountLag, in.HaltOnBounce = 0, 0, 0, 0
	run, post, err := a.begin(ctx, redriveLaunch(in))
	defer a.leave(post)
	if err != nil {
		return err
	}
	ended, err := a.followUntil(ctx, run, post, a.cancelCount)
	if err != nil {
		return err
	}
	p := ended.Progress
	if p.State == redrive.StateFailed || p.State == redrive.StateCancelled {
		return verdict(p)
	}
	verb := "sent"
	if in.Discard {
		verb = "deleted"
	}
	a.console.Notef("%d of %d scanned would be %s, and %d would fail.", p.Planned, p.Scanned, verb, p.Failed)
	if !in.Discard {
		for _, target := range slices.Sorted(maps.Keys(p.Targets)) {
			a.console.Notef("  %d to %s", p.Targets[target], target)
		}
	}
	if p.State == redrive.StateIncomplete {
		a.console.Notef("Not every message could be counted, so there may be more.")
	}
	a.console.Once(p.Note)
	return nil
}

// cancelCount answers Ctrl-C during a count. Paused, the dry run would keep the next start out.
func (a *app) cancelCount(ctx context.Context, run *starter.Run, known starter.Status, _ *session.Post) error {
	a.console.Notef("Ending the count. Nothing was sent or deleted.")
	ctx, cancel := session.Bound(ctx)
	defer cancel()
	_ = run.Cancel(ctx) // If this fails the run has ended or does not end, and both show below.
	if _, err := a.await(ctx, run, hasEnded); err != nil {
		a.console.Notef("The count has not ended; `redrive cancel %s` ends it.", session.Name(known))
	}
	return errRunInterrupted
}
