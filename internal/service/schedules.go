package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redrive-sqs/redrive/starter"
)

// Schedules manages recurring sweeps.
type Schedules struct{ conn *connection }

// List returns the schedules by name.
func (ss Schedules) List(ctx context.Context) ([]starter.ScheduleStatus, error) {
	if ss.conn.neverStarted() {
		return nil, nil
	}
	if err := ss.conn.connect(ctx); err != nil {
		return nil, err
	}
	schedules, err := fetch(ctx, ss.conn.starter().Schedules)
	if len(schedules) > 0 && ss.conn.needsServe() {
		ss.conn.observer.Notef("`redrive serve` is not running, so no schedule fires.")
	}
	return schedules, err
}

// Describe returns one schedule.
func (ss Schedules) Describe(ctx context.Context, name string) (starter.ScheduleStatus, error) {
	if err := ss.connect(ctx, name); err != nil {
		return starter.ScheduleStatus{}, err
	}
	return fetch(ctx, func(ctx context.Context) (starter.ScheduleStatus, error) {
		return ss.conn.starter().DescribeSchedule(ctx, name)
	})
}

// Pause keeps a schedule from starting sweeps.
func (ss Schedules) Pause(ctx context.Context, name string) error {
	return ss.control(ctx, name, (*starter.Client).PauseSchedule)
}

// Resume lets a paused schedule start sweeps again.
func (ss Schedules) Resume(ctx context.Context, name string) error {
	return ss.control(ctx, name, (*starter.Client).ResumeSchedule)
}

// Delete deletes a schedule. A sweep that is running goes on.
func (ss Schedules) Delete(ctx context.Context, name string) error {
	return ss.control(ctx, name, (*starter.Client).DeleteSchedule)
}

// Trigger starts a schedule's sweep now.
func (ss Schedules) Trigger(ctx context.Context, name string) (*Run, error) {
	if !ss.conn.neverStarted() && ss.conn.needsServe() {
		return nil, errors.New("a sweep needs a process to run it; start `redrive serve`, or set TEMPORAL_ADDRESS")
	}
	if err := ss.connect(ctx, name); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 90*time.Second) // The starter waits up to a minute for the sweep.
	defer cancel()
	handle, err := ss.conn.starter().TriggerSchedule(ctx, name)
	if open, isOpen := errors.AsType[*starter.AlreadyRunningError](err); isOpen {
		return nil, fmt.Errorf("no sweep was started, as %w; wait for it, or end it with `redrive cancel %s`", open, open.Run.ID())
	}
	return &Run{conn: ss.conn, handle: handle}, err
}

func (ss Schedules) control(ctx context.Context, name string, do func(*starter.Client, context.Context, string) error) error {
	if err := ss.connect(ctx, name); err != nil {
		return err
	}
	return call(ctx, func(ctx context.Context) error { return do(ss.conn.starter(), ctx, name) })
}

// connect creates no server just to find that it lacks the schedule.
func (ss Schedules) connect(ctx context.Context, name string) error {
	if ss.conn.neverStarted() {
		return fmt.Errorf("the schedule %q was %w: %s has none; check --state-dir, or set TEMPORAL_ADDRESS", name, starter.ErrNotFound, ss.conn.StateDir)
	}
	return ss.conn.connect(ctx)
}
