package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive/internal/service"
)

func pauseCommand(e *env) *cobra.Command {
	return onRun(e, &cobra.Command{
		Use:     "pause DLQ-OR-ID",
		Short:   "Stop a run's sending for now",
		Long:    `Stop the sending, settle the messages in flight, and show again all that the run hid.`,
		Example: `  redrive pause orders-dlq`,
	}, func(ctx context.Context, run *service.Run) error {
		return stopRun(ctx, e, run, "Pausing", run.Controls().Pause)
	})
}
