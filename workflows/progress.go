package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/wire"
)

func (r *run) progress() redrive.Progress {
	p := redrive.Progress{State: r.state, Counts: r.Counts, Note: r.note(), UnmatchedIDs: r.unmatched}
	if r.Opened != nil {
		p.EstimatedTotal = r.source.estimatedTotal()
	}
	switch {
	case r.job.Options.DryRun:
	case r.state.Ended():
		p.Rate = r.Meter.overall(r.sent())
	case r.state == redrive.StateRunning && r.waiting == 0:
		p.Rate = r.Meter.lately()
	}
	if r.replay != nil {
		p.Phase, p.Withdrawal = r.Replay.Phase, r.replay.withdrawal
	}
	return p
}

func (r *run) note() string {
	standing := r.Controls.Refused
	if r.Opened != nil {
		standing = cmp.Or(standing, r.Opened.Note)
	}
	switch {
	case r.state.Ended() && r.job.Cursor != "":
		return r.withNoMatch(cmp.Or(r.ending.note, standing))
	case r.state.Ended():
		return r.withNoMatch(r.ending.note)
	case r.waiting > 0:
		return r.waitNote
	case r.ending != nil:
		return cmp.Or(r.ending.note, "settling the pages in flight")
	case r.Controls.Paused && r.state != redrive.StatePaused:
		return "pausing: settling the pages in flight"
	default:
		return cmp.Or(r.gateNote, standing)
	}
}

// withNoMatch adds to an ended run's note that its selection matched nothing, if so.
// It gives counts only, since the messages' own values must stay out of Temporal.
func (r *run) withNoMatch(note string) string {
	s := r.job.Options.Selection
	selects := cmp.Or(s.Select, s.Predicate, s.Job, s.Reason, s.Error, s.Origin, s.Since, s.Until) != "" || len(s.IDs) > 0
	if !selects || !wire.NoneSelected(r.Counts) || r.state == redrive.StateFailed {
		return note
	}
	noMatch := fmt.Sprintf("0 of %d matched the selection", r.Counts.Scanned)
	if note == "" {
		return noMatch
	}
	return noMatch + "; " + note
}

// announce records a change of state where it can be read without a worker.
func (r *run) announce() {
	if r.job.Kind == wire.KindWithdraw {
		return
	}
	memo := wire.Memo{Source: r.job.Source, Target: r.job.Options.ToQueue, DryRun: r.job.Options.DryRun, Progress: r.progress()}
	if r.Opened != nil {
		memo.Source, memo.Target, memo.Run, memo.JournalID = r.Opened.Source, r.Opened.Target, r.Name, r.Opened.JournalID
	}
	writeMemo(r.ctx, memo)
	r.reportedAt = time.Time{}
	r.describe()
}

// describe shows the progress in the Web UI, and now and then tells a sweep.
// Reports grow rarer as the run ages, which bounds the sweep's history.
func (r *run) describe() {
	if r.job.Kind == wire.KindWithdraw {
		return
	}
	progress, now := r.progress(), workflow.Now(r.ctx)
	workflow.SetCurrentDetails(r.ctx, details(progress))
	parent := workflow.GetInfo(r.ctx).ParentWorkflowExecution
	if r.InSweep && parent != nil && !r.state.Ended() && now.Sub(r.reportedAt) >= max(2*time.Second, now.Sub(r.StartedAt)/8) {
		r.reportedAt, r.Reports = now, r.Reports+1
		workflow.SignalExternalWorkflow(r.ctx, parent.ID, "", signalReport, childReport{Queue: r.job.Source, Number: r.Reports, Progress: progress})
	}
}

func writeMemo(ctx workflow.Context, memo wire.Memo) {
	p := &memo.Progress
	p.Causes, p.Targets, p.Queues, p.UnmatchedIDs = nil, nil, nil, nil
	if err := workflow.UpsertMemo(ctx, map[string]any{wire.MemoKey: memo}); err != nil {
		workflow.GetLogger(ctx).Warn("The run's memo was not updated.", "error", err)
	}
}

// details is Markdown for the workflow's page in the Web UI.
func details(p redrive.Progress) string {
	text := fmt.Sprintf("**%s**: %d of about %d scanned, at %.0f a second\n\n%d redriven, %d skipped, %d failed, %d uncertain",
		p.State, p.Scanned, p.EstimatedTotal, p.Rate, p.Redriven, p.Skipped, p.Failed, p.Uncertain)
	if p.Note != "" {
		text += "\n\n```\n" + p.Note + "\n```"
	}
	return text
}

// outcome makes a run that failed or was cancelled show so in Temporal, with its progress as the detail.
func outcome(p redrive.Progress, kind string) (redrive.Progress, error) {
	switch p.State {
	case redrive.StateFailed:
		return p, temporal.NewNonRetryableApplicationError(p.Note, kind, nil, p)
	case redrive.StateCancelled:
		return p, temporal.NewCanceledError(p)
	default:
		return p, nil
	}
}
