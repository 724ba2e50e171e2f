package service

import (
	"context"
	"errors"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/triage"
)

// Inspection is what a dry run of a DLQ found.
type Inspection struct {
	// Run has ended.
	Run *Run
	// Report is nil if the run failed or was cancelled, or if CountsOnly says why its messages cannot be read from here.
	Report     *triage.Report
	CountsOnly error
}

// Inspect makes a dry run of a DLQ and describes the messages that it selects. Their
// bodies lie in a temporary log meanwhile. It leaves no run open, even when ctx ends.
func (p Planner) Inspect(ctx context.Context, in redrive.Input, e Evidence) (found Inspection, err error) {
	c := p.conn
	in.DryRun = true
	plan, err := p.Redrive(ctx, in, false)
	if err != nil {
		return found, err
	}
	input, err := Logs(p).baseline(ctx, e)
	if err != nil {
		return found, err
	}
	journalID, err := c.servingJournalID(ctx, in.JournalID)
	if err != nil {
		return found, err
	}
	j, err := c.journals.existing(ctx)
	if errors.Is(err, journal.ErrNotFound) || (err == nil && j.ID() != journalID) {
		found.Run, err = p.Scan(ctx, plan.Input)
		if err != nil || !sawMessages(found.Run.Status.Progress) {
			return found, err
		}
		var results *Results
		results, found.CountsOnly = found.Run.Results(ctx)
		if found.CountsOnly != nil {
			return found, nil //nolint:nilerr // The counts are still an answer.
		}
		j = results.journal // A worker that has only just started serves this journal after all.
	} else if err != nil {
		return found, err
	}
	in = plan.Input
	in.Snapshot = true
	err = snapshotPlan{conn: c, journal: j, in: in}.run(ctx, func(log *Log, run *Run) (err error) {
		found.Run = run
		if sawMessages(run.Status.Progress) {
			found.Report, err = describeDryRun(ctx, run, log, input)
		}
		return err
	})
	if err != nil || found.Report == nil {
		return found, err
	}
	c.searchLogs(ctx, found.Report, e.LogGroup, found.Run.Status.Source)
	return found, ctx.Err()
}

func describeDryRun(ctx context.Context, run *Run, log *Log, input triage.Input) (*triage.Report, error) {
	results, err := run.Results(ctx)
	if err != nil {
		return nil, err
	}
	query := EntryQuery{Selection: redrive.Selection{ErrorFrom: results.stored.Spec.Job.Options.ErrorFrom}}
	letters, err := newLogLetters(run.conn.observer, log, query, "")
	if err != nil {
		return nil, err
	}
	input.Letters = letters.each(ctx)
	return triage.OfDryRun(ctx, results.journal, results.stored, results.progress, input)
}
