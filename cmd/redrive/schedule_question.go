package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/cli/session"
	"github.com/redrive-sqs/redrive/starter"
)

// confirmSchedule shows what a replacement changes, and asks before that or a
// schedule that deletes. It reports whether s replaces a schedule.
func (a *app) confirmSchedule(ctx context.Context, s starter.Schedule) (replaces bool, err error) {
	changes, err := session.Get(ctx, func(ctx context.Context) ([]string, error) { return a.session.Starter().ScheduleChanges(ctx, s) })
	replaces = err == nil
	q := question{loss: sweepLoss(s.Sweep), ask: "Replace the schedule?"}
	switch {
	case errors.Is(err, starter.ErrNotFound):
		q.ask = "Create the schedule?"
	case err != nil:
		return false, err
	case !s.Replace:
		return false, fmt.Errorf("the schedule %q exists; pass --replace to overwrite it", s.Name)
	case len(changes) == 0:
		a.console.Notef("The schedule %s already has these settings.", s.Name)
	default:
		a.console.Notef("This changes the schedule %s:", s.Name)
		for _, change := range changes {
			a.console.Notef("  %s", change)
		}
	}
	if q.loss == "" && len(changes) == 0 {
		return replaces, nil
	}
	if q.loss != "" {
		q.facts = filterFacts(s.Sweep.Options)
	}
	return replaces, a.confirm(ctx, q)
}

// sweepLoss says what each sweep deletes, or nothing.
func sweepLoss(in redrive.SweepInput) string {
	if !in.Discard || in.DryRun {
		return ""
	}
	return fmt.Sprintf("each sweep deletes %s from the queues that match %s; %s", taken(in.Options), strings.Join(in.DLQs, ", "), keptIn(in.Log))
}
