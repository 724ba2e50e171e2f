package pipeline

import (
	"context"
	"errors"
	"time"

	"github.com/redrive-sqs/redrive/internal/endpoint"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire"
)

// openRetryFor is short: a person is waiting to hear that the endpoint is wrong.
const openRetryFor = 3 * time.Second

// Caller is the workflow that opens a run, and its view of the others.
type Caller struct {
	Namespace, WorkflowID string
	// Running reports whether another run's workflow is still going.
	Running func(context.Context, *journal.Run) (bool, error)
	// Paused reports whether that run has come to rest, and so hides no message.
	Paused func(context.Context, *journal.Run) (bool, error)
	// Cancel asks another run's workflow to end.
	Cancel func(context.Context, *journal.Run) error
}

// Open checks a job against the queues and the journal, and takes its lock. It
// receives no message. Repeated, it returns its first answer.
func (e *Engine) Open(ctx context.Context, job wire.Job, caller Caller) (wire.Opened, error) {
	run, err := e.Journal.Run(ctx, job.Run)
	if errors.Is(err, journal.ErrNotFound) {
		run, err = e.begin(ctx, job, caller)
	}
	if err != nil {
		return wire.Opened{}, err
	}
	if err := e.Journal.IndexHistory(ctx, run); err != nil {
		return wire.Opened{}, err
	}
	if inherited, err := e.Journal.InheritHolds(ctx, run); err != nil || inherited.Total == 0 {
		return run.Spec.Opened, err
	}
	_, err = e.Hold(ctx, wire.Holding{Run: run.Name, ReleaseAll: true})
	return run.Spec.Opened, err
}

func (e *Engine) begin(ctx context.Context, job wire.Job, caller Caller) (*journal.Run, error) {
	run := journal.Run{
		Name: job.Run, Namespace: caller.Namespace, WorkflowID: caller.WorkflowID, StartedAt: time.Now(),
		Spec: journal.Spec{Job: job, Opened: wire.Opened{JournalID: e.Journal.ID(), Fleet: e.Journal.Remote()}},
	}
	rules, err := compileRules(job.Options, run.StartedAt, e.Config)
	if err != nil {
		return nil, invalid(err)
	}
	role, err := e.access().AsRole(ctx, job.Options.ToRoleARN)
	if err != nil {
		return nil, invalidf("to_role_arn: %w", err)
	}
	if job.Options.ToQueue != "" {
		if err := openTarget(ctx, &run.Spec, role); err != nil {
			return nil, err
		}
	}
	if err := e.findInLog(ctx, &run.Spec); err != nil {
		return nil, err
	}
	err = e.openSource(ctx, &run, role, rules, caller)
	if err == nil && run.Scan {
		err = e.admitScan(ctx, run, caller)
	}
	if err == nil && job.Options.Log != "" && (!job.Options.DryRun || job.Options.Snapshot) {
		err = e.ensureLog(ctx, &run.Spec)
	}
	if err != nil {
		return nil, err
	}
	var opened *journal.Run
	err = e.whenFree(ctx, run, caller, func() (err error) {
		opened, err = e.Journal.OpenRun(ctx, run)
		return err
	})
	return opened, err
}

// lookUp repeats a look-up only briefly, and makes its failure bad input.
func lookUp[T any](ctx context.Context, option, ref string, find func(context.Context, string) (T, error)) (found T, err error) {
	err = endpoint.Retry(ctx, openRetryFor, func() (err error) {
		found, err = find(ctx, ref)
		return err
	})
	if err != nil && ctx.Err() == nil {
		err = invalid(advise(option, err))
	}
	return found, err
}

func openTarget(ctx context.Context, spec *journal.Spec, via endpoint.Access) error {
	address := spec.Job.Options.ToQueue
	if err := endpoint.CheckAddress(address); err != nil {
		return invalidf("to_queue %q is %w", address, err)
	}
	sink, err := lookUp(ctx, "to_queue", address, via.OpenSink)
	if err != nil {
		return err
	}
	spec.Target = endpoint.Save(sink)
	spec.Opened.Target = spec.Target.ARN
	return nil
}

func (e *Engine) ensureLog(ctx context.Context, spec *journal.Spec) error {
	log, err := e.Journal.EnsureLog(ctx, spec.Job.Options.Log)
	if err != nil {
		return err
	}
	if err := e.claimLog(ctx, log, spec); err != nil {
		return err
	}
	limits := log.Limits
	if spec.Job.LogMaxAge > 0 {
		limits.MaxAge = spec.Job.LogMaxAge
	}
	if spec.Job.LogMaxBytes > 0 {
		limits.MaxBytes = spec.Job.LogMaxBytes
	}
	spec.WriteLog, spec.Opened.Quota = log.ID, limits.MaxBytes > 0
	if limits == log.Limits {
		return nil
	}
	return e.Journal.LimitLog(ctx, log.ID, limits)
}

// claimLog keeps snapshots and other logs apart, since only a snapshot expires.
func (e *Engine) claimLog(ctx context.Context, log journal.Log, spec *journal.Spec) error {
	switch {
	case !spec.Job.Options.Snapshot:
		if err := log.CheckTakesEntries(); err != nil {
			return invalid(err)
		}
	case log.LastID > 0:
		return invalidf("the log %q holds entries, and a snapshot needs a log of its own; name another", log.Name)
	case !log.Temporary():
		_, err := e.Journal.KeepSnapshot(ctx, log.ID, log.Name, journal.Snapshot{Of: spec.Source.ARN}, time.Now().Add(journal.SnapshotLife))
		return err
	}
	return nil
}

// Finish ends a run in the journal.
func (e *Engine) Finish(ctx context.Context, c wire.Closing) (closed wire.Closed, err error) {
	run, err := e.Journal.Run(ctx, c.Run)
	if errors.Is(err, journal.ErrNotFound) {
		return closed, nil
	} else if err != nil {
		return closed, err
	}
	if job := run.Spec.Job; job.Cursor == "" {
		closed.UnmatchedIDs, err = e.Journal.Unmet(ctx, run, job.Options.IDs)
		if err != nil {
			return closed, err
		}
	}
	// If this cannot be written, the next run on the queue closes this one.
	if err := e.Journal.CloseRun(ctx, run, c.State); !errors.Is(err, journal.ErrUnwritable) {
		return closed, err
	}
	return closed, nil
}
