package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/journal"
)

// withSnapshot copies what in selects into a temporary log, and calls use with that and the run's
// result. It leaves no run open, even when ctx ends, since nobody would read the log.
func (p Planner) withSnapshot(ctx context.Context, in redrive.Input, use func(*Log, redrive.Progress) error) error {
	c := p.conn
	in.Snapshot, in.Log = true, "export" // The name is replaced once the input is known to be good.
	plan, err := p.Redrive(ctx, in, false)
	if err != nil {
		return err
	}
	open := c.journals.create
	if !c.isEmbedded() {
		open = c.journals.existing // The workers write the log, so a new journal is of no use.
	}
	j, err := open(ctx)
	if err != nil {
		return fmt.Errorf("an export reads its messages from the journal: %w", err)
	} else if in.JournalID != "" && in.JournalID != j.ID() {
		return invalidf("--journal-id is %s, but the journal at hand is %s; drop it, or give that journal's --journal or --state-dir", in.JournalID, j.ID())
	}
	if err := endAbandonedSnapshot(ctx, j, plan); err != nil {
		return err
	}
	return c.withTemporaryLog(ctx, j, "export", func(log journal.Log) error {
		in = plan.Input
		in.Log, in.JournalID = log.Name, j.ID()
		progress, err := runOrCancel(ctx, planOf(c, in, false))
		if err != nil {
			return err
		} else if progress.State == redrive.StateFailed || progress.State == redrive.StateCancelled {
			return use(newLog(j, log), progress) // As it was created, it is empty.
		}
		log, err = j.LogByID(ctx, log.ID)
		if err != nil {
			return err
		}
		return use(newLog(j, log), progress)
	})
}

// runOrCancel follows a new run to its end, and cancels it if ctx ends first.
func runOrCancel(ctx context.Context, plan Plan) (redrive.Progress, error) {
	run, err := plan.Start(ctx)
	if err != nil {
		return redrive.Progress{}, err
	}
	defer run.Close()
	err = run.Follow(ctx)
	if err != nil {
		ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		_ = run.handle.Cancel(ending) // If this fails, the run has ended or the wait will time out.
		if !awaitState(ending, run, redrive.State.Ended) {
			plan.conn.observer.Notef("The scan has not ended; `redrive cancel %s` ends it.", run.Name())
		}
		return redrive.Progress{}, cmp.Or(ctx.Err(), err)
	}
	return run.Status.Progress, nil
}

// endAbandonedSnapshot cancels the run, and deletes the log, that a killed export left on the plan's DLQ.
func endAbandonedSnapshot(ctx context.Context, j *journal.Journal, plan *RedrivePlan) error {
	c := plan.conn
	if !c.isEmbedded() || c.neverStarted() {
		return nil // On a cluster such a run ends by itself.
	}
	if err := c.connect(ctx); err != nil {
		return err
	}
	run, err := Runs{c}.load(ctx, c.starter().Run(plan.workflowID))
	if err != nil || !run.HasNoWorker() {
		return nil //nolint:nilerr // There is no run to end, and the start reports whatever else is wrong.
	}
	stored, err := j.Run(ctx, run.Status.Run)
	if errors.Is(err, journal.ErrNotFound) || (err == nil && !stored.Spec.Job.Options.Snapshot) {
		return nil
	} else if err != nil {
		return err
	}
	log, err := j.LogByID(ctx, stored.Spec.WriteLog)
	if err == nil && !log.Temporary() {
		return nil
	} else if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return err
	}
	if err := plan.cancelOpenRun(ctx); err != nil {
		return err
	}
	return j.DeleteTemporaryLog(ctx, stored.Spec.WriteLog)
}
