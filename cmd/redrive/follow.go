package main

import (
	"context"
	"fmt"
	"time"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/cli/console"
	"github.com/redrive-sqs/redrive/internal/cli/session"
	"github.com/redrive-sqs/redrive/internal/endpoint/allow"
	"github.com/redrive-sqs/redrive/internal/host"
	"github.com/redrive-sqs/redrive/internal/pipeline"
	"github.com/redrive-sqs/redrive/starter"
)

// ownHost is the worker of a command that runs its own run. It lends its
// rights to nobody else, so it may assume any role that the run names.
func ownHost() host.Config {
	anyRole, err := allow.New(nil, []string{"*"})
	must(err)
	return host.Config{Config: pipeline.Config{Allow: anyRole}, Housekeeping: true}
}

func (a *app) leave(post *session.Post) {
	if err := post.Leave(); err != nil {
		a.console.Notef("warning: %v; what is still hidden shows again within one lease", err)
	}
}

// follow shows a run's progress until it ends. With a post, it runs the run
// whenever no other process does, and leaves the post at the end.
func (a *app) follow(ctx context.Context, run *starter.Run, post *session.Post) (starter.Status, error) {
	return a.followUntil(ctx, run, post, a.interrupt)
}

// onInterrupt answers Ctrl-C while a run is followed, and returns the command's error.
type onInterrupt func(ctx context.Context, run *starter.Run, known starter.Status, post *session.Post) error

// followUntil is follow with another answer to Ctrl-C.
func (a *app) followUntil(ctx context.Context, run *starter.Run, post *session.Post, interrupt onInterrupt) (starter.Status, error) {
	lasting := context.WithoutCancel(ctx)
	known, err := session.Get(lasting, run.LastKnown)
	if err != nil {
		return known, err
	}
	progress, err := run.Follow(ctx, func(status starter.Status) {
		if post != nil && !post.Serving() && a.session.Unattended(status) {
			a.takeOver(ctx, status, post)
		}
		a.console.Show(a.session.Freshen(ctx, status).Progress)
	})
	if err != nil && ctx.Err() != nil {
		return known, interrupt(lasting, run, known, post)
	} else if err != nil {
		return known, fmt.Errorf("follow the run %s: %w", run.ID(), err)
	}
	a.leave(post)
	a.console.Erase()
	// By now the workflow id may belong to a later run, which has not ended alike.
	if last, err := session.Get(lasting, run.LastKnown); err == nil && last.Progress.State == progress.State {
		known = last
		if known.Stale { // It was terminated.
			return a.session.Freshen(lasting, known), nil
		}
	}
	known.Progress = progress
	return known, nil
}

// takeOver runs a run whose process has gone.
func (a *app) takeOver(ctx context.Context, status starter.Status, post *session.Post) {
	err := a.session.CanRun(ctx, status)
	if err == nil {
		var taken bool
		if taken, err = post.TryTake(); taken {
			err = post.Serve(ctx, ownHost())
		}
	}
	if err != nil {
		a.leave(post)
		a.console.Once(err.Error())
	}
}

// interrupt answers Ctrl-C, a hang-up or a closed output. A run that this process
// runs is paused, and any other goes on.
func (a *app) interrupt(ctx context.Context, run *starter.Run, known starter.Status, post *session.Post) error {
	name := session.Name(known)
	if !post.Serving() {
		a.console.Notef("No longer following. The run goes on; `redrive pause %s` pauses it, and `redrive status %[1]s` shows it.", name)
		return errRunInterrupted
	}
	a.console.Notef("Pausing. Another Ctrl-C exits at once, and loses nothing.")
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = run.Pause(ctx) // If this fails the run has ended or does not pause, and both show below.
	status, err := a.await(ctx, run, isAtRest)
	if err != nil {
		a.console.Notef("The run did not come to rest in %s; what it hides shows again within one lease.", patience)
	} else {
		_ = a.printProgress(status.Progress) // A closed output may be what interrupted the run.
	}
	if !status.Progress.State.Ended() {
		a.console.Notef("`redrive resume %s` or the same command goes on, and `redrive cancel %[1]s` ends the run.", name)
	}
	return errRunInterrupted
}

func hasEnded(state redrive.State) bool { return state.Ended() }
func isAtRest(state redrive.State) bool { return state.Ended() || state == redrive.StatePaused }

// await returns the status once the workflow itself says that it has arrived.
func (a *app) await(ctx context.Context, run *starter.Run, arrived func(redrive.State) bool) (starter.Status, error) {
	const every = 100 * time.Millisecond
	for {
		status, err := session.Get(ctx, run.Status)
		if err == nil && (!status.Stale || status.Progress.State.Ended()) {
			if arrived(status.Progress.State) {
				a.console.Erase()
				return a.session.Freshen(ctx, status), nil
			}
			a.console.Show(status.Progress)
		}
		if !session.Sleep(ctx, every) {
			return status, ctx.Err()
		}
	}
}

func (a *app) printProgress(p redrive.Progress) error {
	if a.json {
		return a.console.JSON(p)
	}
	a.console.Summary(p)
	return nil
}

// conclude prints the result of a run that was followed, and returns its verdict.
func (a *app) conclude(ctx context.Context, ended starter.Status, more func(context.Context, starter.Status) error) error {
	p, shown := ended.Progress, ended.Progress
	failed := p.State == redrive.StateFailed
	if failed {
		shown.Note = "" // It is the command's error.
	} else if p.State == redrive.StateCompleted && ended.WorkflowType == redrive.ReplayWorkflow {
		a.console.Once(p.Note) // It has stood since the start, and may have been shown.
		shown.Note = ""
	}
	switch {
	case a.json:
		if err := a.console.JSON(p); err != nil {
			return err
		}
	case !failed || p.Scanned > 0 || len(p.Queues) > 0:
		a.console.Summary(shown)
		if more != nil {
			if err := more(ctx, ended); err != nil {
				return err
			}
		}
	}
	a.explainNoMatch(ctx, ended)
	if p.Failed > 0 && len(p.Queues) == 0 {
		a.console.Notef("%s failed; `redrive report %s --outcome failed` says why.", console.Count(p.Failed, "message"), session.Name(ended))
	}
	return verdict(p)
}
