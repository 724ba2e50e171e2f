package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive/internal/service"
)

func statusCommand(e *env) *cobra.Command {
	return onRun(e, &cobra.Command{
		Use:   "status DLQ-OR-ID",
		Short: "Show how a run stands",
		Long: `Show the open run on a queue or a log, or else the latest one. It returns also when
no worker is polling, and exits 0 whatever the run's state.`,
		Example: `  redrive status orders-dlq
  redrive status orders-dlq --json | jq .redriven`,
	}, func(ctx context.Context, run *service.Run) error {
		if !e.json {
			e.term.Printf("run %s, started %s", run.ID(), stamp(run.Status.StartedAt))
		}
		return printStatus(ctx, e, run)
	})
}
