package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/cli/terminal"
	"github.com/redrive-sqs/redrive/starter"
)

// listedRun is a run in JSON. Of an ended run, a list knows no causes and targets.
type listedRun struct {
	WorkflowID string    `json:"workflow_id"`
	Run        string    `json:"run,omitempty"`
	Kind       string    `json:"kind"`
	DryRun     bool      `json:"dry_run,omitempty"`
	Source     string    `json:"source"`
	Target     string    `json:"target,omitempty"`
	StartedAt  time.Time `json:"started_at"`
	redrive.Progress

	interrupted bool
}

func listed(run starter.Status) listedRun {
	kind := strings.ToLower(strings.TrimSuffix(run.WorkflowType, "Workflow"))
	return listedRun{run.WorkflowID, run.Run, kind, run.DryRun, run.Source, run.Target, run.StartedAt, run.Progress, false}
}

func listCommand(e *env) *cobra.Command {
	var limit int
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the open runs, then the latest",
		Example: `  redrive list --limit 100 --json`,
		Args:    takes(),
		RunE: e.action(func(ctx context.Context, _ []string) error {
			runs, err := e.service.Runs.List(ctx, limit)
			if err != nil {
				return err
			}
			rows := make([]listedRun, len(runs))
			for i, run := range runs {
				rows[i] = listed(run.Status)
				rows[i].interrupted = rows[i].State == redrive.StateRunning && run.HasNoWorker()
			}
			return printList(e, rows, "There are no runs.", runCells,
				"ID", "SOURCE", "STATE", "SCANNED", "REDRIVEN", "SKIPPED", "FAILED", "STARTED", "RUN")
		}),
	}
	command.Flags().IntVar(&limit, "limit", 20, "list at most `N` runs")
	e.jsonFlag(command)
	return command
}

func runCells(run listedRun) []string {
	state := string(run.State)
	if run.interrupted {
		state = "interrupted"
	}
	if run.DryRun {
		state += " (dry run)"
	}
	return slices.Concat([]string{run.WorkflowID, arn.Name(run.Source), state}, terminal.CountCells(run.Counts), []string{stamp(run.StartedAt), run.Run})
}
