package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/service"
)

func inspectCommand(e *env) *cobra.Command {
	var in redrive.Input
	command := &cobra.Command{
		Use:   "inspect DLQ",
		Short: "Show what is in a dead-letter queue",
		Long: `Group a DLQ's messages by job, reason and error, and show when they failed and how
soon they expire. This is a dry run: every message stays as it is. Where SQS lets
only some be seen, the result is a sample and says so.`,
		Example: `  redrive inspect orders-dlq
  redrive inspect orders-dlq --job ChargeCard --show 3
  redrive inspect orders-dlq --group-by .payload.tenant --json`,
		Args: takes("DLQ"),
		RunE: e.action(func(ctx context.Context, args []string) error {
			in.DLQ, in.DryRun = args[0], true
			return inspect(ctx, e, in)
		}),
	}
	scanFlags(command, &in.Options)
	sampleFlags(command, &in.Options)
	executionFlags(command, &in.Execution)
	e.jsonFlag(command)
	return command
}

func inspect(ctx context.Context, e *env, in redrive.Input) error {
	run, err := e.service.Planner.Scan(ctx, in)
	if err != nil {
		return err
	}
	if state := run.Status.Progress.State; state == redrive.StateFailed || state == redrive.StateCancelled {
		return printOutcome(ctx, e, run, nil)
	}
	results, err := run.Results(ctx)
	if err != nil {
		return printCountsOnly(e, run, err)
	}
	found, err := results.Inspect(ctx)
	if err != nil {
		return err
	}
	defer explainNoMatch(ctx, e, run)
	if e.json {
		return e.term.JSON(found)
	}
	return found.WriteText(e.term.Out, e.term.Width())
}

// dryRunDetails is what a dry run prints below its plan. It is nil for any other run.
func dryRunDetails(e *env, d redrive.Delivery, shows bool) runAction {
	if !d.DryRun {
		return nil
	}
	return func(ctx context.Context, run *service.Run) error {
		defer e.term.Notef("This was a dry run: nothing was sent or deleted.")
		if d.Transform == "" && !shows {
			return nil
		}
		results, err := run.Results(ctx)
		if err != nil {
			e.term.Notef("No message can be shown: %v.", err)
			return nil
		}
		if err := results.WriteSamples(ctx, e.term.Out); err != nil || d.Transform == "" {
			return err
		}
		return results.WriteChanges(ctx, e.term.Out)
	}
}
