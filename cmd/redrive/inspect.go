package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/triage"
	"github.com/redrive-sqs/redrive/starter"
)

func (a *app) inspectCommand() *cobra.Command {
	var in redrive.Input
	command := &cobra.Command{
		Use:   "inspect DLQ",
		Short: "Show what is in a dead-letter queue",
		Long: `Group a DLQ's messages by job, reason and error, and show when they failed and how
soon they expire. This is a dry run: every message stays as it is. Where SQS lets
only some be seen, the result is a sample and says so.`,
		Example: `  redrive inspect orders-dlq
  redrive inspect orders-dlq --job ChargeCard --show 3
  redrive inspect orders-dlq --group-by .body.data.tenant --json`,
		Args: takes("DLQ"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			in.DLQ, in.DryRun = args[0], true
			return a.inspect(ctx, in)
		}),
	}
	scanFlags(command, &in.Options)
	sampleFlags(command, &in.Options)
	executionFlags(command, &in.Execution)
	a.jsonFlag(command)
	return command
}

func (a *app) inspect(ctx context.Context, in redrive.Input) error {
	l, err := a.planRedrive(ctx, in)
	if err != nil {
		return err
	}
	run, post, err := a.begin(ctx, l)
	defer a.leave(post)
	if err != nil {
		return err
	}
	ended, err := a.follow(ctx, run, post)
	if err != nil {
		return err
	}
	if state := ended.Progress.State; state == redrive.StateFailed || state == redrive.StateCancelled {
		return a.conclude(ctx, ended, nil)
	}
	j, stored, err := a.session.Rows(ctx, ended)
	if err != nil {
		return a.countsOnly(ended, err)
	}
	report, err := triage.Build(ctx, j, stored, ended.Progress)
	if err != nil {
		return err
	}
	defer a.explainNoMatch(ctx, ended)
	if a.json {
		return a.console.JSON(report)
	}
	return report.WriteText(a.console.Out, a.console.Width())
}

// dryRunDetails is what a dry run prints below its plan. It is nil for any other run.
func (a *app) dryRunDetails(d redrive.Delivery, shows bool) func(context.Context, starter.Status) error {
	if !d.DryRun {
		return nil
	}
	return func(ctx context.Context, ended starter.Status) error {
		defer a.console.Notef("This was a dry run: nothing was sent or deleted.")
		if d.Transform == "" && !shows {
			return nil
		}
		j, stored, err := a.session.Rows(ctx, ended)
		if err != nil {
			a.console.Notef("No message can be shown: %v.", err)
			return nil
		}
		return triage.WriteSamples(ctx, a.console.Out, j, stored)
	}
}
