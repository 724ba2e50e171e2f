package starter

import (
	"context"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/redrive-sqs/redrive/internal/poll"
)

// TriggerSchedule starts a schedule's sweep now. If its last sweep has not
// ended, it returns an [*AlreadyRunningError].
func (c *Client) TriggerSchedule(ctx context.Context, name string) (run *Run, err error) {
	err = c.onSchedule(ctx, name, func(handle client.ScheduleHandle, before *client.ScheduleDescription) error {
		if last := c.latestSweep(before); last != nil {
			if s, _, err := last.describe(ctx); err == nil && !s.Progress.State.Ended() {
				return &AlreadyRunningError{Run: last}
			}
			// A sweep's id has its time to the second, and Temporal drops a start whose id was used.
			recent := before.Info.RecentActions
			sleep(ctx, time.Until(recent[len(recent)-1].ActualTime.Add(time.Second)))
		}
		// The schedule may not have heard yet that its last sweep ended, and would skip this one.
		if err := handle.Trigger(ctx, client.ScheduleTriggerOptions{Overlap: enumspb.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE}); err != nil {
			return fmt.Errorf("trigger the schedule %q: %w", name, err)
		}
		run, err = c.awaitSweep(ctx, handle, before.Info.NumActions)
		return err
	})
	return run, err
}

func (c *Client) awaitSweep(ctx context.Context, handle client.ScheduleHandle, actionsBefore int) (*Run, error) {
	const timeout, every = time.Minute, 200 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var run *Run
	if !poll.Until(ctx, every, func() bool {
		if described, err := handle.Describe(ctx); err == nil && described.Info.NumActions > actionsBefore {
			run = c.latestSweep(described)
		}
		return run != nil
	}) {
		return nil, fmt.Errorf("the schedule %q was triggered, but its sweep has not started: %w; see `redrive schedule list`", handle.GetID(), ctx.Err())
	}
	return run, nil
}

func (c *Client) latestSweep(described *client.ScheduleDescription) *Run {
	recent := described.Info.RecentActions
	if len(recent) == 0 || recent[len(recent)-1].StartWorkflowResult == nil {
		return nil
	}
	started := recent[len(recent)-1].StartWorkflowResult
	return &Run{temporal: c.temporal, id: started.WorkflowID, runID: started.FirstExecutionRunID}
}
