package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redrive-sqs/redrive/internal/cli/session"
	"github.com/redrive-sqs/redrive/starter"
)

// launch is a run that is ready to start.
type launch struct {
	workflowID string
	journalID  string
	start      func(context.Context, *starter.Client) (*starter.Run, error)
	// replay refuses to join a run that a live process has, and replace cancels it first.
	replay, replace bool
}

// prepare makes the checks that come before any look at a queue.
func (a *app) prepare(ctx context.Context) error {
	if !a.session.Embedded() {
		return a.session.Connect(ctx)
	}
	if a.detach && !a.session.Serving() {
		return errors.New("--detach needs a process to leave the run to; start `redrive serve`, set TEMPORAL_ADDRESS, or drop --detach")
	}
	return nil
}

// begin starts the run, or joins the same one if it is open. In embedded mode
// it also returns the run's post, which the caller must leave.
func (a *app) begin(ctx context.Context, l launch) (_ *starter.Run, post *session.Post, err error) {
	taskQueue, ours := a.session.TaskQueue, false
	if a.session.Embedded() {
		taskQueue = session.OwnQueue(l.workflowID)
		if err := a.connectEmbedded(ctx, l.journalID); err != nil {
			return nil, nil, err
		}
	}
	if l.replace {
		if err := a.clearAway(ctx, a.session.Starter().Run(l.workflowID)); err != nil {
			return nil, nil, err
		}
	}
	// The post is taken first, so that `serve` does not find the new run without a process.
	if a.session.Embedded() && !a.detach {
		post = a.session.Post(taskQueue)
		if ours, err = post.Take(ctx); err != nil {
			return nil, post, err
		}
	}
	if ctx.Err() != nil {
		return nil, post, ctx.Err()
	}
	// From here Ctrl-C is for follow to handle: cut short, a start may or may not have happened.
	ctx = context.WithoutCancel(ctx)
	run, err := session.Get(ctx, func(ctx context.Context) (*starter.Run, error) { return l.start(ctx, a.session.StarterOn(taskQueue)) })
	if open, taken := errors.AsType[*starter.AlreadyRunningError](err); taken {
		run, err = open.Run, a.rejoin(ctx, l, open, ours)
	}
	if err == nil && ours {
		err = post.Serve(ctx, ownHost())
	}
	return run, post, err
}

func (a *app) connectEmbedded(ctx context.Context, journalID string) error {
	if err := a.session.ConnectToWork(ctx); err != nil {
		return err
	}
	j, err := a.session.Journal(ctx)
	if err == nil && journalID != "" && journalID != j.ID() {
		return usagef("--journal-id is %s, but the journal at hand is %s; drop it, or give that journal's --journal or --state-dir", journalID, j.ID())
	}
	return err
}

// rejoin goes on with an open run, if it is the one that was asked for.
func (a *app) rejoin(ctx context.Context, l launch, open *starter.AlreadyRunningError, ours bool) error {
	known, err := session.Get(ctx, open.Run.LastKnown)
	if err != nil {
		return err
	}
	name := session.Name(known)
	switch {
	case l.replay && (!ours || len(open.Differences) > 0):
		return fmt.Errorf("one replay at a time feeds a target, and %w\nwait for it, go on with `redrive resume %s`, or pass --replace to cancel it", open, name)
	case len(open.Differences) > 0:
		return otherOptions(known, open.Differences)
	case ours:
		if err := a.session.CanRun(ctx, known); err != nil {
			return err
		}
	case !a.session.Embedded() || !a.session.Serving():
		a.console.Notef("The run %s is already under way.", known.WorkflowID)
		return nil
	}
	a.console.Notef("Going on with the run %s.", known.WorkflowID)
	if err := session.Do(ctx, open.Run.Resume); !errors.Is(err, starter.ErrEnded) {
		return err
	}
	return nil
}

// otherOptions refuses a start whose options differ from those of the open run.
func otherOptions(known starter.Status, differences []string) error {
	name := session.Name(known)
	next := fmt.Sprintf("go on with it by `redrive resume %s`, or end it by `redrive cancel %[1]s` and start again", name)
	if slices.ContainsFunc(differences, func(difference string) bool { return strings.HasPrefix(difference, "rate is ") }) {
		next = fmt.Sprintf("`redrive rate %s N` changes its rate without ending it\n%s", name, next)
	}
	return fmt.Errorf("the run %s has not ended, and has other options:\n%s\n%s", known.WorkflowID, strings.Join(differences, "\n"), next)
}

// clearAway cancels a run if it is open, and waits for its end.
func (a *app) clearAway(ctx context.Context, run *starter.Run) error {
	known, err := session.Get(ctx, run.LastKnown)
	if errors.Is(err, starter.ErrNotFound) || (err == nil && known.Progress.State.Ended()) {
		return nil
	} else if err != nil {
		return err
	}
	a.console.Notef("Cancelling the run %s, which this one replaces.", run.ID())
	if err := session.Do(ctx, run.Cancel); err != nil && !errors.Is(err, starter.ErrEnded) {
		return err
	}
	if settled, err := a.settle(ctx, run, known, hasEnded); settled || err != nil {
		return err
	}
	_, err = a.follow(ctx, run, nil)
	return err
}

// runToEnd starts a run, and prints its result or, with --detach, its id. more,
// if it is not nil, adds to the printed summary.
func (a *app) runToEnd(ctx context.Context, l launch, more func(context.Context, starter.Status) error) error {
	run, post, err := a.begin(ctx, l)
	defer a.leave(post)
	if err != nil {
		return err
	}
	if a.detach {
		return a.detached(ctx, run)
	}
	ended, err := a.follow(ctx, run, post)
	if err != nil {
		return err
	}
	return a.conclude(ctx, ended, more)
}

func (a *app) detached(ctx context.Context, run *starter.Run) error {
	a.console.Notef("The run goes on without this command; `redrive status %s` shows it.", run.ID())
	if !a.json {
		a.console.Printf("%s", run.ID())
		return nil
	}
	known, err := session.Get(ctx, run.LastKnown)
	if err != nil {
		return err
	}
	return a.console.JSON(known.Progress)
}
