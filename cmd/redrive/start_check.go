package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/cli/session"
	"github.com/redrive-sqs/redrive/internal/pipeline"
	"github.com/redrive-sqs/redrive/internal/selection"
	"github.com/redrive-sqs/redrive/starter"
)

// checkStart refuses what the run would, as far as this machine can know, so
// that nobody agrees to it in vain. It reports whether the same run is already open.
func (a *app) checkStart(ctx context.Context, in redrive.Input, dlq session.Queue) (joins bool, err error) {
	if a.session.Embedded() {
		// The binary's own worker has no predicates.
		if _, err := selection.Compile(in.Selection, time.Now(), nil); err != nil {
			return false, err
		}
	}
	if err := pipeline.CheckRedrivePolicy(dlq.Queue, in.Options, !selectsAll(in.Selection)); err != nil {
		return false, err
	}
	if a.session.Blank() && in.JournalID == "" {
		return false, nil
	}
	if a.session.Embedded() {
		if err := a.connectEmbedded(ctx, in.JournalID); err != nil {
			return false, err
		}
	}
	err = session.Do(ctx, func(ctx context.Context) error { return a.session.Starter().CheckNotRunning(ctx, in) })
	if open, taken := errors.AsType[*starter.AlreadyRunningError](err); taken {
		return true, a.checkJoin(ctx, open)
	} else if err != nil {
		return false, err
	}
	return false, a.checkQueueIsFree(ctx, in)
}

func (a *app) checkJoin(ctx context.Context, open *starter.AlreadyRunningError) error {
	known, err := session.Get(ctx, open.Run.LastKnown)
	switch {
	case err != nil:
		return err
	case len(open.Differences) > 0:
		return otherOptions(known, open.Differences)
	case a.session.Unattended(known) && !a.detach:
		return a.session.CanRun(ctx, known)
	default:
		return nil
	}
}

// checkQueueIsFree looks for a run that has the DLQ under another workflow id, such as a recording.
func (a *app) checkQueueIsFree(ctx context.Context, in redrive.Input) error {
	const mostRuns = 200
	client := a.session.Starter()
	// Starting a run needs no right to list them, and the run checks this again.
	runs, _ := session.Get(ctx, func(ctx context.Context) ([]starter.Status, error) { return client.List(ctx, mostRuns) })
	for _, listed := range runs {
		sameJournal := listed.JournalID != "" && (in.JournalID == "" || in.JournalID == listed.JournalID)
		if listed.Source != in.DLQ || !sameJournal || listed.Progress.State.Ended() || listed.WorkflowType == redrive.SweepWorkflow {
			continue
		}
		// The list trails what has happened.
		if known, err := session.Get(ctx, client.Run(listed.WorkflowID).LastKnown); err == nil && !known.Progress.State.Ended() {
			return fmt.Errorf("the run %s is already working on %s; wait for it, or end it with `redrive cancel %[1]s`", known.WorkflowID, arn.Name(in.DLQ))
		}
	}
	return ctx.Err()
}
