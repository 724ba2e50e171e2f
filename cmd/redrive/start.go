package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/cli/session"
	"github.com/redrive-sqs/redrive/internal/selection"
	"github.com/redrive-sqs/redrive/internal/wire"
	"github.com/redrive-sqs/redrive/starter"
)

func (a *app) startCommand() *cobra.Command {
	var in redrive.Input
	command := &cobra.Command{
		Use:   "start DLQ",
		Short: "Send a dead-letter queue's messages back",
		Long: `Send each message of a DLQ back to the queue that it came from, and follow the run
to its end. A queue is a name, a URL or an ARN.

A message leaves the DLQ only once its destination has accepted it. With no Temporal
configured Ctrl-C pauses the run, and after that or a crash the same command goes on.`,
		Example: `  redrive start orders-dlq
  redrive start orders-dlq --error 'timeout|503' --since 6h --rate 50
  redrive start orders-dlq --to orders-sandbox --copy --bypass --max 10
  redrive start orders-dlq --transform '.body.data.currency = "EUR"' --dry-run`,
		Args:    takes("DLQ"),
		PreRunE: func(command *cobra.Command, _ []string) error { return refuseZeroLimits(command, in.Options) },
		RunE: a.action(func(ctx context.Context, args []string) error {
			in.DLQ = args[0]
			return a.redrive(ctx, in)
		}),
	}
	redriveFlags(command, &in.Options)
	a.launchFlags(command)
	return command
}

func (a *app) redrive(ctx context.Context, in redrive.Input) error {
	l, err := a.planRedrive(ctx, in)
	if err != nil {
		return err
	}
	return a.runToEnd(ctx, l, a.dryRunDetails(in.Delivery, in.Show > 0))
}

// planRedrive checks a redrive, binds it to its queues' ARNs, and asks for consent.
func (a *app) planRedrive(ctx context.Context, in redrive.Input) (l launch, err error) {
	if err := errors.Join(in.Validate(), selection.Check(in.Selection, in.Transform, in.GroupBy),
		checkQueue("the DLQ", in.DLQ), checkQueue("--to", in.ToQueue)); err != nil {
		return l, usage(err)
	}
	if err := a.prepare(ctx); err != nil {
		return l, err
	}
	dlq, err := a.session.Resolve(ctx, "dlq", in.DLQ, "")
	if err != nil {
		return l, err
	}
	var target session.Queue
	if in.ToQueue != "" {
		if target, err = a.session.Resolve(ctx, toOption, in.ToQueue, in.ToRoleARN); err != nil {
			return l, err
		}
	}
	in.DLQ, in.ToQueue = dlq.Ref, target.Ref
	if err := in.Validate(); err != nil {
		return l, usage(err) // Two names have turned out to be one queue.
	}
	if !in.DryRun {
		if in.RequeueSkipped && isFIFO(in.DLQ) {
			a.console.Once(wire.RequeueWarning)
		}
		if err := a.confirmRedrive(ctx, in, dlq, target); err != nil {
			return l, err
		}
	}
	return redriveLaunch(in), nil
}

func redriveLaunch(in redrive.Input) launch {
	return launch{
		workflowID: wire.WorkflowID(wire.KindRedrive, in.DLQ), journalID: in.JournalID,
		start: func(ctx context.Context, c *starter.Client) (*starter.Run, error) { return c.Start(ctx, in) },
	}
}

func keptIn(log string) string {
	if log == "" {
		return "with no --log, they are gone for good"
	}
	return fmt.Sprintf("they are kept in the log %q", log)
}
