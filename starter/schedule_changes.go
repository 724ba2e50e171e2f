package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/client"

	"github.com/redrive-sqs/redrive"
)

// cronMemoKey keeps a schedule's cron expression, of which Temporal stores only the parsed form.
const cronMemoKey = "redrive_cron"

// ScheduleChanges has a line for each setting that would change if s replaced
// the schedule of its name. With no such schedule, the error wraps [ErrNotFound].
func (c *Client) ScheduleChanges(ctx context.Context, s Schedule) (changes []string, err error) {
	const format = "%s: %.200s -> %.200s"
	err = c.onSchedule(ctx, s.Name, func(_ client.ScheduleHandle, described *client.ScheduleDescription) error {
		action, _ := described.Schedule.Action.(*client.ScheduleWorkflowAction) // onSchedule has checked the type.
		for _, setting := range []struct{ key, before, after string }{
			{"cron", c.cronOf(action, described.Info.NextActionTimes), strconv.Quote(s.Cron)},
			{"timezone", cmp.Or(described.Schedule.Spec.TimeZoneName, "UTC"), cmp.Or(s.TimeZone, "UTC")},
			{"task_queue", action.TaskQueue, c.taskQueue},
		} {
			if setting.before != setting.after {
				changes = append(changes, fmt.Sprintf(format, setting.key, setting.before, setting.after))
			}
		}
		old, unreadable := c.sweepOf(described)
		if unreadable != nil {
			changes = append(changes, "every option is replaced, and the present ones cannot be read: "+unreadable.Error())
		}
		differences, err := compare(old, s.Sweep, format)
		changes = append(changes, differences...)
		return err
	})
	return changes, err
}

// cronOf is the quoted cron expression or, for a schedule that has not kept it, its next time.
func (c *Client) cronOf(action *client.ScheduleWorkflowAction, next []time.Time) string {
	var cron string
	if payload, ok := action.Memo[cronMemoKey].(*commonpb.Payload); ok && c.temporal.payloads.FromPayload(payload, &cron) == nil {
		return strconv.Quote(cron)
	}
	if len(next) == 0 {
		return "not recorded"
	}
	return "not recorded, next at " + next[0].UTC().Format(time.RFC3339)
}

// sweepOf returns a schedule's input, which is zero after an error.
func (c *Client) sweepOf(described *client.ScheduleDescription) (redrive.SweepInput, error) {
	if action, ok := described.Schedule.Action.(*client.ScheduleWorkflowAction); ok && len(action.Args) > 0 {
		if payload, ok := action.Args[0].(*commonpb.Payload); ok {
			in, err := storedInput[redrive.SweepInput](c.temporal, payload)
			if err != nil {
				return redrive.SweepInput{}, err
			}
			return in, nil
		}
	}
	return redrive.SweepInput{}, errors.New("the schedule has no input")
}
