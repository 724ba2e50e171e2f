package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/cli/console"
	"github.com/redrive-sqs/redrive/internal/cli/session"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire"
	"github.com/redrive-sqs/redrive/starter"
)

func (a *app) scheduleCreateCommand() *cobra.Command {
	s := starter.Schedule{Sweep: redrive.NewSweepInput()}
	command := &cobra.Command{
		Use:   "create NAME --dlq PATTERN --cron EXPRESSION",
		Short: "Create a schedule of sweeps",
		Long: `Create a Temporal Schedule. Each of its sweeps lists the queues afresh and redrives
those that match and hold messages. Ages such as --since 1d count back from each sweep.
A pattern passes over a work queue, which has a DLQ and is nobody's DLQ, unless it is
named in full.

Nobody watches a sweep, so its defaults are careful: it is slow, stops when messages
bounce, leaves those that keep failing, and ends before the next one is due.`,
		Example: `  redrive schedule create nightly --dlq '*-dlq' --cron '0 3 * * *'
  redrive schedule create timeouts --dlq 'orders-*' --exclude '*-test' --cron @hourly --error timeout`,
		Args:    takes("NAME"),
		PreRunE: func(command *cobra.Command, _ []string) error { return refuseZeroLimits(command, s.Sweep.Options) },
		RunE: a.action(func(ctx context.Context, args []string) error {
			s.Name = args[0]
			return a.createSchedule(ctx, s)
		}),
	}
	flags := command.Flags()
	flags.StringArrayVar((*[]string)(&s.Sweep.DLQs), "dlq", nil, "sweep the queues whose names match this `pattern` (repeatable)")
	flags.StringArrayVar((*[]string)(&s.Sweep.Exclude), "exclude", nil, "but not those that match this `pattern` (repeatable)")
	flags.StringVar(&s.Cron, "cron", "", "when: an `expression` of minute, hour, day, month and weekday, or @daily")
	flags.StringVar(&s.TimeZone, "timezone", "UTC", "the IANA time `zone` of --cron")
	flags.BoolVar(&s.Replace, "replace", false, "overwrite a schedule of the same name, all its options included; shows what changes")
	flags.IntVar(&s.Sweep.Parallel, "parallel", 0, "redrive `N` queues at a time (default 4)")
	redriveFlags(command, &s.Sweep.Options)
	a.yesFlag(command)
	a.jsonFlag(command)
	return command
}

func (a *app) createSchedule(ctx context.Context, s starter.Schedule) error {
	if s.Cron == "" {
		return usagef("--cron is missing; say when to sweep, as in --cron '0 3 * * *'")
	}
	if err := errors.Join(s.Validate(), checkQueue("--to", s.Sweep.ToQueue)); err != nil {
		return usage(err)
	}
	if err := a.prepare(ctx); err != nil {
		return err
	}
	queues, err := a.checkSweep(ctx, s.Sweep)
	if err != nil {
		return err
	}
	if !a.console.Interactive() { // A script that lacks --yes is refused before a server starts.
		if err := a.confirm(ctx, question{loss: sweepLoss(s.Sweep)}); err != nil {
			return err
		}
	}
	if s.Sweep.JournalID, err = a.pinSchedule(ctx, s.Sweep.JournalID); err != nil {
		return err
	}
	replaces, err := a.confirmSchedule(ctx, s)
	if err != nil {
		return err
	}
	created, err := session.Get(ctx, func(ctx context.Context) (starter.ScheduleStatus, error) {
		return a.session.Starter().CreateSchedule(ctx, s)
	})
	if err != nil {
		return err
	}
	if s.Sweep.JournalID == "" {
		a.console.Notef("The schedule is pinned to no journal. If its workers do not share one, --park-after counts apart in each; " +
			"pin it with --journal, or with the --journal-id that a worker logs.")
	}
	if a.session.Embedded() {
		a.console.Notef("No Temporal is configured, so the schedule fires only while `redrive serve` runs.")
	}
	return a.printCreated(s, created, queues, replaces)
}

// checkSweep returns the names of the queues that match today, or nil if only a worker can tell.
func (a *app) checkSweep(ctx context.Context, in redrive.SweepInput) (names []string, err error) {
	patterns := strings.Join(in.DLQs, ", ")
	matched, err := a.session.Match(ctx, in.DLQs, in.Exclude)
	switch {
	case err != nil && (a.session.Embedded() || ctx.Err() != nil):
		return nil, err
	case err != nil:
		a.console.Notef("The patterns cannot be checked from here: %v.", err)
	case len(matched) == 0 && len(in.Exclude) > 0:
		return nil, fmt.Errorf("--dlq %s matches no queue that --exclude leaves; check the patterns, the region and the account", patterns)
	case len(matched) == 0:
		return nil, fmt.Errorf("--dlq %s matches no queue; check the pattern, the region and the account", patterns)
	}
	if len(matched) > 0 {
		names = a.withoutWorkQueues(ctx, matched, in.DLQs)
	}
	if in.ToQueue != "" {
		if _, err := a.session.Resolve(ctx, toOption, in.ToQueue, in.ToRoleARN); err != nil {
			return nil, err
		}
	}
	if in.RequeueSkipped && !in.DryRun && slices.ContainsFunc(names, isFIFO) {
		a.console.Once(wire.RequeueWarning)
	}
	return names, nil
}

// withoutWorkQueues names the matched queues that a sweep would take, and says which it would pass over.
func (a *app) withoutWorkQueues(ctx context.Context, matched, patterns []string) []string {
	candidates, err := a.session.Examine(ctx, matched, patterns)
	if err != nil {
		a.console.Notef("Which of the queues are work queues cannot be told from here: %v. Each sweep passes over those.", err)
	}
	names := []string{}
	for i, queue := range matched {
		switch name := arn.Name(queue); {
		case err == nil && candidates[i].WorkQueue:
			a.console.Notef("%s is passed over: it has a DLQ and is nobody's DLQ. To take it, name it in full.", name)
		case err == nil && candidates[i].Doubt != "":
			a.console.Notef("%s is passed over while it may be a work queue: %s. To take it, name it in full.", name, candidates[i].Doubt)
		default:
			names = append(names, name)
		}
	}
	return names
}

// pinSchedule connects, and returns the id of the journal that is to serve the sweeps, if that is known.
func (a *app) pinSchedule(ctx context.Context, given string) (string, error) {
	if a.session.Embedded() {
		if err := a.connectEmbedded(ctx, given); err != nil {
			return "", err
		}
	}
	if given != "" {
		return given, nil
	}
	j, err := a.session.ExistingJournal(ctx)
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return "", nil
	case err != nil:
		return "", err
	case a.session.Embedded() || a.session.JournalURL != "":
		return j.ID(), nil
	}
	// A laptop's journal may be left over from some embedded run, and no sweep would ever start on it.
	if polled, err := a.session.Polled(ctx, wire.JournalQueue(a.session.TaskQueue, j.ID())); !polled {
		return "", err
	}
	return j.ID(), nil
}

func (a *app) printCreated(s starter.Schedule, created starter.ScheduleStatus, queues []string, replaces bool) error {
	zone, err := time.LoadLocation(s.TimeZone)
	if err != nil {
		return err
	}
	const timesShown = 3
	created.Next = created.Next[:min(timesShown, len(created.Next))]
	for i, at := range created.Next {
		created.Next[i] = at.In(zone)
	}
	if a.json {
		return a.console.JSON(struct {
			listedSchedule
			Queues    []string `json:"queues"`
			JournalID string   `json:"journal_id"`
		}{scheduleJSON(created), queues, s.Sweep.JournalID})
	}
	if replaces {
		a.console.Printf("Replaced the schedule %s.", s.Name)
	} else {
		a.console.Printf("Created the schedule %s.", s.Name)
	}
	if created.Paused {
		a.console.Printf("It is paused, as the one that it replaces was; `redrive schedule resume %s` lets it fire.", s.Name)
	}
	if len(queues) > 0 {
		a.console.Printf("Today it matches %s:", console.Count(len(queues), "queue"))
	}
	for _, name := range queues {
		a.console.Printf("  %s", name)
	}
	a.console.Printf("Its next runs, in %s:", s.TimeZone)
	for _, at := range created.Next {
		a.console.Printf("  %s", at.Format("Mon 2006-01-02 15:04 -07:00"))
	}
	return nil
}
