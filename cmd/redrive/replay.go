package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/cli/console"
	"github.com/redrive-sqs/redrive/internal/cli/session"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/selection"
	"github.com/redrive-sqs/redrive/internal/wire"
	"github.com/redrive-sqs/redrive/starter"
)

func (a *app) replayCommand() *cobra.Command {
	var in redrive.ReplayInput
	var window int
	command := &cobra.Command{
		Use:   "replay LOG --to QUEUE",
		Short: "Send a replay log's messages to a queue",
		Long: `Send a log's entries to a queue, from the oldest or from a given place, up to the end
of the log as it is now. The log is left as it is. One replay at a time feeds a queue.`,
		Example: `  redrive replay orders --to orders-rebuild --bypass
  redrive replay orders --to orders-rebuild --from 2h --rate 200
  redrive replay orders --to audit --cursor audit --start all --follow`,
		Args: takes("LOG"),
	}
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		if in.Log = args[0]; command.Flags().Changed("window") {
			in.Window = &window
		}
		return a.replay(ctx, in)
	})
	deliveryFlags(command, &in.Delivery, "the `queue` to replay into")
	flags := command.Flags()
	flags.StringVar(&in.From, "from", "", "begin at this `time`: 2h, 3d, a date, or RFC 3339")
	flags.StringVar((*string)(&in.After), "after", "", "begin after the entry with this `id`")
	flags.BoolVar(&in.Follow, "follow", false, "go on into new entries until cancelled")
	flags.StringVar(&in.Cursor, "cursor", "", "send what the cursor of this `name` has not had, and move it")
	flags.StringVar(&in.Start, "start", "", "`place` of a cursor that does not exist yet: all, new or a time (default new)")
	choices(command, "start", redrive.StartAll, redrive.StartNew)
	flags.IntVar(&window, "window", 0, "keep at most `N` messages waiting in the target; SQS's count lags, so a fast replay can overshoot, unless --count-lag; 0 is no limit (default 1000)")
	countLagFlag(command, &in.CountLag, "--window")
	flags.BoolVar(&in.UntilConsumed, "until-consumed", false, "end only when the target is empty")
	flags.BoolVar(&in.Replace, "replace", false, "cancel a replay that already feeds the target")
	flags.BoolVar(&in.PurgeTarget, "purge-target", false, "delete everything in the target first")
	runSelectionFlags(command, &in.Selection)
	executionFlags(command, &in.Execution)
	a.launchFlags(command)
	return command
}

func checkReplay(in redrive.ReplayInput) error {
	if in.ToQueue == "" {
		return usagef("%s is missing; name the queue to replay into", toOption)
	}
	problems := []error{in.Validate(), selection.Check(in.Selection, in.Transform, ""), checkQueue("--to", in.ToQueue)}
	if in.From != "" {
		_, err := parseTime("--from", in.From)
		problems = append(problems, err)
	}
	if in.Start != "" && in.Start != redrive.StartAll && in.Start != redrive.StartNew {
		_, err := parseTime("--start takes all, new or a time", in.Start)
		problems = append(problems, err)
	}
	return usage(errors.Join(problems...))
}

func (a *app) replay(ctx context.Context, in redrive.ReplayInput) error {
	if err := checkReplay(in); err != nil {
		return err
	}
	if err := a.prepare(ctx); err != nil {
		return err
	}
	source, err := a.pinLog(ctx, &in)
	if err != nil {
		return err
	}
	target, err := a.session.Resolve(ctx, toOption, in.ToQueue, in.ToRoleARN)
	if err != nil {
		return err
	}
	if in.ToQueue = target.Ref; !in.DryRun {
		if err := a.confirm(ctx, replayQuestion(in, source, target)); err != nil {
			return err
		}
	}
	return a.runToEnd(ctx, launch{
		workflowID: wire.ReplayID(in), journalID: in.JournalID, replay: true, replace: in.Replace,
		start: func(ctx context.Context, c *starter.Client) (*starter.Run, error) { return c.StartReplay(ctx, in) },
	}, a.dryRunDetails(in.Delivery, false))
}

// pinLog pins the replay to the journal at hand, if there is one, and describes its log.
func (a *app) pinLog(ctx context.Context, in *redrive.ReplayInput) (string, error) {
	j, log, err := a.session.Log(ctx, in.Log)
	noJournal := j == nil && errors.Is(err, journal.ErrNotFound)
	otherJournal := j != nil && in.JournalID != "" && in.JournalID != j.ID()
	if otherJournal || (noJournal && !a.session.Embedded()) {
		return in.Log + ", in a worker's journal", nil
	} else if err != nil {
		return "", err
	}
	in.JournalID = j.ID()
	return in.Log + ", which holds " + console.Count(log.Entries(), "entry"), nil
}

func replayQuestion(in redrive.ReplayInput, source string, target session.Queue) question {
	begin := "the oldest entry"
	switch {
	case in.Cursor != "":
		begin = "the cursor " + in.Cursor
	case in.From != "":
		begin = in.From
	case in.After != "":
		begin = "after the entry " + string(in.After)
	}
	q := question{facts: append(queueFacts("Target", target), fact{"Log", source}, fact{"From", begin}), ask: "Replay it?"}
	q.facts = slices.Concat(q.facts, filterFacts(redrive.Options{Selection: in.Selection}), []fact{rateFact(in.Rate)}, changeFacts(in.Delivery))
	if in.PurgeTarget {
		q.ask = "Purge the target and replay?"
		q.loss = fmt.Sprintf("this first purges %s, which holds %s; whatever is not in the log is gone for good", arn.Name(target.Ref), depth(target))
	}
	return q
}
