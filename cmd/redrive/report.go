package main

import (
	"context"
	"encoding/csv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/cli/console"
	"github.com/redrive-sqs/redrive/internal/safetext"
	"github.com/redrive-sqs/redrive/internal/triage/report"
	"github.com/redrive-sqs/redrive/starter"
)

const formatTable, formatLines, formatCSV = "table", "jsonl", "csv"

func (a *app) reportCommand() *cobra.Command {
	var options report.Options
	command := a.runCommand(&cobra.Command{
		Use:   "report DLQ-OR-ID",
		Short: "Show what became of each message of a run",
		Long: `Show what became of each message of a run, or of each queue of a sweep. The rows are
in the journal, so give the --journal or --state-dir of the process that did the work.

A queue means its latest run. For an earlier one, give its RUN from "redrive list".`,
		Example: `  redrive report orders-dlq --outcome failed
  redrive report orders-dlq --format csv > orders.csv`,
		PreRunE: func(*cobra.Command, []string) error { return a.checkReport(&options) },
	}, func(ctx context.Context, run *starter.Run, _ starter.Status) error {
		status, err := a.session.Status(ctx, run)
		if err != nil {
			return err
		}
		if status.WorkflowType == redrive.SweepWorkflow {
			return a.reportSweep(status.Progress, options.Format)
		}
		j, stored, err := a.session.Rows(ctx, status)
		if err != nil {
			return a.countsOnly(status, err)
		}
		if !status.Progress.State.Ended() {
			a.console.Notef("The run has not ended; these are the messages that it has settled so far.")
		}
		if status.DryRun {
			a.console.Notef("This run was a dry run. For an earlier one, give its RUN from `redrive list`.")
		}
		return report.Write(ctx, a.console.Out, j, stored, options)
	})
	command.Flags().StringVar(&options.Format, "format", formatTable, "`table`, jsonl or csv; --json is jsonl")
	command.Flags().StringVar(&options.Outcome, "outcome", "", "show only the messages with this `outcome`: "+strings.Join(report.Outcomes, ", "))
	choices(command, "format", report.Formats...)
	choices(command, "outcome", report.Outcomes...)
	return command
}

func (a *app) checkReport(options *report.Options) error {
	switch {
	case a.json && options.Format == formatCSV:
		return usagef("--json is --format jsonl; give one format")
	case a.json || options.Format == formatLines:
		a.json, options.Format = true, formatLines
	}
	return usage(options.Validate())
}

// countsOnly is the result of a command that could not read the run's rows.
func (a *app) countsOnly(status starter.Status, why error) error {
	a.console.Notef("Only counts can be shown: %v.", why)
	return a.printProgress(status.Progress)
}

func (a *app) reportSweep(p redrive.Progress, format string) error {
	switch format {
	case formatLines:
		for _, queue := range p.Queues {
			if err := a.console.JSON(queue); err != nil {
				return err
			}
		}
	case formatCSV:
		rows := console.QueueRows(p.Queues)
		for i, row := range rows {
			for column, cell := range row {
				if row[column] = safetext.Cell(cell); i == 0 {
					row[column] = strings.ToLower(cell)
				}
			}
		}
		return csv.NewWriter(a.console.Out).WriteAll(rows)
	default:
		a.console.Summary(p)
	}
	return nil
}
