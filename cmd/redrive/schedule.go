package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive/internal/cli/session"
	"github.com/redrive-sqs/redrive/starter"
)

func (a *app) scheduleCommand() *cobra.Command {
	return family("schedule", "Sweep many dead-letter queues at set times",
		a.scheduleCreateCommand(), a.scheduleListCommand(), a.scheduleTriggerCommand(),
		a.scheduleControl("pause", "Keep a schedule from starting sweeps; one that is running goes on", "Paused", (*starter.Client).PauseSchedule),
		a.scheduleControl("resume", "Let a paused schedule start sweeps again", "Resumed", (*starter.Client).ResumeSchedule),
		a.scheduleControl("delete", "Delete a schedule; a sweep that is running goes on", "Deleted", (*starter.Client).DeleteSchedule),
	)
}

// connectForSchedule creates no server just to find that it lacks the schedule.
func (a *app) connectForSchedule(ctx context.Context, name string) error {
	if a.session.Blank() {
		return fmt.Errorf("the schedule %q was %w: %s has none; check --state-dir, or set TEMPORAL_ADDRESS", name, starter.ErrNotFound, a.session.StateDir)
	}
	return a.session.Connect(ctx)
}

func (a *app) scheduleControl(verb, short, done string, control func(*starter.Client, context.Context, string) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME", Short: short, Example: "  redrive schedule " + verb + " nightly", Args: takes("NAME"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if err := a.connectForSchedule(ctx, args[0]); err != nil {
				return err
			}
			if err := session.Do(ctx, func(ctx context.Context) error { return control(a.session.Starter(), ctx, args[0]) }); err != nil {
				return err
			}
			a.console.Printf("%s the schedule %s.", done, args[0])
			return nil
		}),
	}
}

// listedSchedule is a schedule in JSON.
type listedSchedule struct {
	Name     string      `json:"name"`
	Paused   bool        `json:"paused"`
	Patterns []string    `json:"dlq"`
	Next     []time.Time `json:"next"`
	Last     *listedRun  `json:"last"`
}

func scheduleJSON(s starter.ScheduleStatus) listedSchedule {
	schedule := listedSchedule{Name: s.Name, Paused: s.Paused, Patterns: s.Patterns, Next: s.Next}
	if s.Last != nil {
		schedule.Last = new(listed(*s.Last))
	}
	return schedule
}

func scheduleCells(s starter.ScheduleStatus) []string {
	next, last, outcome := "never", "never", ""
	if s.Paused {
		next = "paused"
	} else if len(s.Next) > 0 {
		next = stamp(s.Next[0])
	}
	if s.Last != nil {
		p := s.Last.Progress
		last, outcome = stamp(s.Last.StartedAt), string(p.State)
		if p.State.Ended() {
			outcome += fmt.Sprintf(": %d redriven, %d skipped, %d failed", p.Redriven, p.Skipped, p.Failed)
			if p.Note != "" {
				outcome += "; " + p.Note // It names the queues that were passed over.
			}
		}
	}
	return []string{s.Name, strings.Join(s.Patterns, " "), next, last, outcome}
}

func (a *app) scheduleListCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List the schedules, with the next time and the last outcome", Args: takes(),
		RunE: a.action(func(ctx context.Context, _ []string) (err error) {
			var schedules []starter.ScheduleStatus
			if !a.session.Blank() {
				if err := a.session.Connect(ctx); err != nil {
					return err
				}
				if schedules, err = session.Get(ctx, a.session.Starter().Schedules); err != nil {
					return err
				}
			}
			if len(schedules) > 0 && a.session.Embedded() && !a.session.Serving() {
				a.console.Notef("`redrive serve` is not running, so no schedule fires.")
			}
			return printList(a, schedules, "There are no schedules.", scheduleJSON, scheduleCells, "NAME", "DLQS", "NEXT", "LAST", "OUTCOME")
		}),
	}
	a.jsonFlag(command)
	return command
}

func (a *app) scheduleTriggerCommand() *cobra.Command {
	var wait bool
	command := &cobra.Command{
		Use: "trigger NAME", Short: "Start a schedule's sweep now", Example: "  redrive schedule trigger nightly --wait", Args: takes("NAME"),
		RunE: a.action(func(ctx context.Context, args []string) error { return a.trigger(ctx, args[0], wait) }),
	}
	command.Flags().BoolVar(&wait, "wait", false, "follow the sweep, and exit as start does")
	a.jsonFlag(command)
	return command
}

func (a *app) trigger(ctx context.Context, name string, wait bool) error {
	if !a.session.Blank() && a.session.Embedded() && !a.session.Serving() {
		return errors.New("a sweep needs a process to run it; start `redrive serve`, or set TEMPORAL_ADDRESS")
	}
	if err := a.connectForSchedule(ctx, name); err != nil {
		return err
	}
	// It waits up to a minute for the sweep to start.
	const patience = 90 * time.Second
	triggering, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	run, err := a.session.Starter().TriggerSchedule(triggering, name)
	if open, taken := errors.AsType[*starter.AlreadyRunningError](err); taken {
		return fmt.Errorf("no sweep was started, as %w; wait for it, or end it with `redrive cancel %s`", open, open.Run.ID())
	} else if err != nil {
		return err
	}
	if !wait {
		return a.detached(ctx, run)
	}
	ended, err := a.follow(ctx, run, nil)
	if err != nil {
		return err
	}
	return a.conclude(ctx, ended, nil)
}
