package service

import (
	"slices"
	"strings"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/starter"
)

// Kind says what the run does: redrive, discard, replay, record or sweep, or for a scan inspect, snapshot, export or verify.
func (r *Run) Kind() string { return kindOf(r.Status) }

// IsScan reports whether the run only looks at a DLQ. A dry run of `start` or `discard` is no scan, but a plan.
func (r *Run) IsScan() bool { return isScan(r.Status) }

// State is the progress's state, or "interrupted" for a run that should be running and has no process.
func (r *Run) State() string {
	if r.Status.Progress.State == redrive.StateRunning && r.HasNoWorker() {
		return "interrupted"
	}
	return string(r.Status.Progress.State)
}

func kindOf(s starter.Status) string {
	switch {
	case s.WorkflowType != redrive.RedriveWorkflow:
		return strings.ToLower(strings.TrimSuffix(s.WorkflowType, "Workflow"))
	case isScan(s) && slices.Contains([]string{"inspect", "export", "verify"}, s.Command):
		return s.Command
	case s.Snapshot:
		return "snapshot"
	case isScan(s):
		return "inspect"
	case s.Discard:
		return "discard"
	}
	return "redrive"
}

func isScan(s starter.Status) bool {
	planned := s.Command == "start" || s.Command == "discard"
	return s.WorkflowType == redrive.RedriveWorkflow && (s.Snapshot || (s.DryRun && !planned))
}
