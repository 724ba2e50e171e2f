package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire"
	"github.com/redrive-sqs/redrive/transport"
)

// openPatience is short: a person is waiting to hear that the endpoint is wrong.
const openPatience = 3 * time.Second

// Caller is the workflow that opens a run, and its view of the others.
type Caller struct {
	Namespace, WorkflowID string
	// Running reports whether another run's workflow is still going.
	Running func(context.Context, *journal.Run) (bool, error)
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
	rules, err := compileRules(job.Options, run.StartedAt, e.Predicates)
	if err != nil {
		return nil, invalid(err)
	}
	if job.Options.ToQueue != "" {
		if err := e.describeTarget(ctx, &run.Spec); err != nil {
			return nil, err
		}
	}
	if job.Kind == wire.KindReplay {
		err = e.placeReplay(ctx, &run, caller)
	} else {
		err = e.describeSource(ctx, &run, rules)
	}
	if err == nil && job.Options.Log != "" && !job.Options.DryRun {
		err = e.openLog(ctx, &run.Spec)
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

func (e *Engine) describeNow(ctx context.Context, via transport.Transport, option, ref string) (queue transport.Queue, err error) {
	if _, err := arn.Parse(ref); err != nil {
		return queue, invalidf("%s %q is %w", option, ref, err)
	}
	err = retry(ctx, openPatience, func() (err error) {
		queue, err = e.Allow.Describe(ctx, via, ref)
		return err
	})
	if err != nil && ctx.Err() == nil {
		err = invalid(advise(option, err))
	}
	return queue, err
}

func (e *Engine) describeTarget(ctx context.Context, spec *journal.Spec) error {
	sink, err := e.sinkFor(ctx, spec.Job.Options.ToRoleARN)
	if err != nil {
		return invalidf("to_role_arn: %w", err)
	}
	spec.Target, err = e.describeNow(ctx, sink, "to_queue", spec.Job.Options.ToQueue)
	spec.Opened.Target = spec.Target.ARN
	return err
}

func (e *Engine) describeSource(ctx context.Context, run *journal.Run, rules rules) error {
	spec, job, options := &run.Spec, run.Spec.Job, run.Spec.Job.Options
	via, err := e.sourceFor(ctx, job)
	if err != nil {
		return invalidf("to_role_arn: %w", err)
	}
	asked := time.Now()
	source, err := e.describeNow(ctx, via, sourceOption(job), job.Source)
	if err != nil {
		return err
	}
	if job.Kind != wire.KindRecord {
		spec.Cutoff = cutoff(ctx, source.Clock, asked)
	}
	if source.ARN == spec.Target.ARN {
		return invalidf("to_queue %q is the DLQ itself; name another queue", options.ToQueue)
	}
	if err := CheckRedrivePolicy(source, options, job.SentBy != "" || !rules.selector.All()); err != nil {
		return err
	}
	if job.Kind == wire.KindRedrive {
		if spec.OnlySource, err = onlySource(ctx, via, source); err != nil {
			return err
		}
	}
	run.Lock, run.Scope, spec.Source = source.ARN, source.ARN, source
	spec.Opened.Source, spec.Opened.Total, spec.Opened.Ordered = source.ARN, source.Depth(), source.FIFO
	if source.FIFO && options.RequeueSkipped && !options.DryRun {
		spec.Opened.Note = wire.RequeueWarning
	}
	return nil
}

// sourceFor is the transport for a job's queue. Only a withdrawal reads the queue that its role is for.
func (e *Engine) sourceFor(ctx context.Context, job wire.Job) (transport.Transport, error) {
	if job.Kind == wire.KindWithdraw {
		return e.sinkFor(ctx, job.Options.ToRoleARN)
	}
	return e.Transport, nil
}

// cutoff is the present by the broker's clock, which it gave to the second.
// When that disagrees with ours, it waits until the broker's has passed the answer.
func cutoff(ctx context.Context, broker, asked time.Time) time.Time {
	now := time.Now()
	if broker.IsZero() || (!broker.After(now) && broker.Add(time.Second).After(asked)) {
		sleep(ctx, time.Millisecond) // The broker keeps milliseconds, and no send of ours may share this one.
		return now
	}
	sleep(ctx, time.Second+time.Millisecond)
	return broker.Add(time.Second)
}

// onlySource returns "" unless exactly one queue is known to feed the DLQ.
func onlySource(ctx context.Context, via transport.Transport, dlq transport.Queue) (string, error) {
	lister, ok := via.(transport.Lister)
	if !ok {
		return "", nil
	}
	var sources []string
	err := retry(ctx, openPatience, func() (err error) {
		sources, err = lister.Sources(ctx, dlq)
		return err
	})
	switch {
	case errors.Is(err, transport.ErrUnavailable):
		return "", err
	case len(sources) == 1:
		return sources[0], nil
	default:
		return "", nil // Most messages name their origin, so the right to list is not required.
	}
}

func (e *Engine) openLog(ctx context.Context, spec *journal.Spec) error {
	log, err := e.Journal.EnsureLog(ctx, spec.Job.Options.Log)
	if err != nil {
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

// whenFree repeats try while it meets a holder of the run's lock whose workflow
// has ended. Such a holder keeps no lock, and is closed here.
func (e *Engine) whenFree(ctx context.Context, run journal.Run, caller Caller, try func() error) error {
	for {
		err := try()
		busy, isBusy := errors.AsType[*journal.BusyError](err)
		if !isBusy {
			return err
		}
		holder := busy.Holder
		running, err := caller.Running(ctx, holder)
		switch {
		case err != nil:
			return fmt.Errorf("ask Temporal about the run %s: %w", holder.WorkflowID, err)
		case !running:
			if err := e.Journal.CloseRun(ctx, holder, redrive.StateFailed); err != nil {
				return err
			}
		case run.Spec.Job.Replace && holder.Lock == run.Lock:
			if err := caller.Cancel(ctx, holder); err != nil {
				return fmt.Errorf("cancel the run %s: %w", holder.WorkflowID, err)
			}
			return waitf("waiting for the replay %s, which this one replaces, to end", holder.WorkflowID)
		default:
			return kindError{wire.ErrBusy, busyWith(run, holder)}
		}
	}
}

func busyWith(run journal.Run, holder *journal.Run) error {
	next := "wait for it, or end it with `redrive cancel " + holder.WorkflowID + "`"
	switch {
	case run.Spec.Job.Kind != wire.KindReplay:
		return fmt.Errorf("the run %s is already working on %s; %s", holder.WorkflowID, run.Spec.Source.Name, next)
	case holder.Lock == run.Lock:
		return fmt.Errorf("the replay %s already feeds %s; wait for it, or pass --replace", holder.WorkflowID, run.Spec.Target.Name)
	default:
		return fmt.Errorf("the replay %s is using the cursor %q; %s", holder.WorkflowID, run.Spec.Job.Cursor, next)
	}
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
		if closed.UnmatchedIDs, err = e.Journal.Unmet(ctx, run, job.Options.IDs); err != nil {
			return closed, err
		}
	}
	// If this cannot be written, the next run on the queue closes this one.
	if err := e.Journal.CloseRun(ctx, run, c.State); !errors.Is(err, journal.ErrUnwritable) {
		return closed, err
	}
	return closed, nil
}
