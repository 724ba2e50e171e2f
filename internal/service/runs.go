package service

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/redrive-sqs/redrive/starter"
)

// Runs finds and lists runs.
type Runs struct{ conn *connection }

// Find returns the run on a queue or with an id. The caller must close it.
func (rs Runs) Find(ctx context.Context, queueOrID string) (*Run, error) {
	if rs.conn.neverStarted() {
		return nil, fmt.Errorf("a run on %q was %w: %s has no runs; check --state-dir, or set TEMPORAL_ADDRESS",
			queueOrID, starter.ErrNotFound, rs.conn.StateDir)
	}
	if err := rs.conn.connect(ctx); err != nil {
		return nil, err
	}
	handle, err := fetch(ctx, func(ctx context.Context) (*starter.Run, error) { return rs.conn.starter().Find(ctx, queueOrID) })
	if err != nil {
		return nil, err
	}
	return rs.load(ctx, handle)
}

// List returns up to limit runs, the open ones first. It asks those how they
// stand, since Temporal's list has only their last change of state.
func (rs Runs) List(ctx context.Context, limit int) ([]*Run, error) {
	if limit < 1 {
		return nil, invalidf("--limit is %d; give 1 or more", limit)
	} else if rs.conn.neverStarted() {
		return nil, nil
	}
	if err := rs.conn.connect(ctx); err != nil {
		return nil, err
	}
	runs, err := rs.listed(ctx, limit)
	if err != nil {
		return nil, err
	}
	var asking errgroup.Group
	asking.SetLimit(16)
	for _, run := range runs {
		asking.Go(func() error {
			if !run.ended() {
				return run.Refresh(ctx)
			}
			run.setStatus(ctx, run.Status)
			return nil
		})
	}
	return runs, asking.Wait()
}

// listed returns the runs as Temporal's list has them, which may be out of date.
func (rs Runs) listed(ctx context.Context, limit int) (runs []*Run, err error) {
	temporal := rs.conn.starter()
	statuses, err := fetch(ctx, func(ctx context.Context) ([]starter.Status, error) { return temporal.List(ctx, limit) })
	for _, status := range statuses {
		runs = append(runs, &Run{Status: status, conn: rs.conn, handle: temporal.Run(status.WorkflowID)})
	}
	return runs, err
}

// load returns the run with its last known status.
func (rs Runs) load(ctx context.Context, handle *starter.Run) (*Run, error) {
	run := &Run{conn: rs.conn, handle: handle}
	return run, run.Reload(ctx)
}
