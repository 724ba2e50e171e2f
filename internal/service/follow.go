package service

import (
	"context"
	"fmt"
	"time"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/poll"
	"github.com/redrive-sqs/redrive/starter"
)

// InterruptedError means that the context ended while Run was being followed. The run goes on.
type InterruptedError struct{ Run *Run }

func (e *InterruptedError) Error() string { return "stopped following the run " + e.Run.ID() }

// Follow gives the run's progress to the observer until it ends, and then sets
// Status to its result. A run that was started here is taken over if its process exits.
func (r *Run) Follow(ctx context.Context) error {
	uncancelled := context.WithoutCancel(ctx)
	if err := r.Reload(uncancelled); err != nil {
		return err
	}
	progress, err := r.handle.Follow(ctx, func(status starter.Status) {
		current := &Run{Status: status, conn: r.conn, handle: r.handle, worker: r.worker}
		if r.worker != nil && !r.RunsHere() && current.HasNoWorker() {
			if err := adopt(ctx, current, ownRunConfig()); err != nil {
				r.Close()
				r.conn.observer.NoteOnce(err.Error())
			}
		}
		current.setStatus(ctx, status)
		r.conn.observer.ShowProgress(current.Status.Progress)
	})
	if err != nil && ctx.Err() != nil {
		return &InterruptedError{r}
	} else if err != nil {
		return fmt.Errorf("follow the run %s: %w", r.ID(), err)
	}
	r.Close()
	r.conn.observer.ClearProgress()
	// By now the workflow id may belong to a later run, which would be in another state.
	if last, err := fetch(uncancelled, r.handle.LastKnown); err == nil && last.Progress.State == progress.State {
		r.setStatus(uncancelled, last)
		if last.Stale { // It was terminated, so only the journal has its counts.
			return nil
		}
	}
	r.Status.Progress = progress
	return nil
}

func isPausedOrEnded(state redrive.State) bool { return state.Ended() || state == redrive.StatePaused }

// awaitState shows progress until the workflow itself reports a wanted state. It reports false if ctx ends first.
func awaitState(ctx context.Context, run *Run, wanted func(redrive.State) bool) bool {
	return poll.Until(ctx, 100*time.Millisecond, func() bool {
		status, err := fetch(ctx, run.handle.Status)
		if err != nil || (status.Stale && !status.Progress.State.Ended()) {
			return false
		}
		if !wanted(status.Progress.State) {
			run.conn.observer.ShowProgress(status.Progress)
			return false
		}
		run.conn.observer.ClearProgress()
		run.setStatus(ctx, status)
		return true
	})
}
