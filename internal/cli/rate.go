package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/service"
)

func rateCommand(e *env) *cobra.Command {
	var rate float64
	command := onRun(e, &cobra.Command{
		Use:   "rate DLQ-OR-ID N",
		Short: "Change how many messages a run sends a second",
		Example: `  redrive rate orders-dlq 50
  redrive rate orders-dlq 0    # no limit`,
		Args: takes("DLQ-OR-ID", "the rate N"),
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			rate, err = parseRate(args[1])
			return err
		},
	}, func(ctx context.Context, run *service.Run) error {
		if err := run.Controls().SetRate(ctx, rate); err != nil {
			return err
		}
		words := fmt.Sprintf("%s now sends at most %v a second.", run.ID(), rate)
		if rate == 0 {
			words = run.ID() + " now has no limit on its rate."
		}
		return printAccepted(ctx, e, run, words)
	})
	// A negative rate looks like a flag.
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
			if negative, notNumber := strconv.ParseFloat("-"+unknown.GetSpecifiedShortnames(), 64); notNumber == nil && negative < 0 {
				return usage(redrive.ValidateRate(negative))
			}
		}
		return err
	})
	return command
}

func parseRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, usagef("rate is %q; give a number of messages a second, or 0 for no limit", text)
	}
	return rate, usage(redrive.ValidateRate(rate))
}
