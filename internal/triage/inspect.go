// Package triage answers "what is in this queue?" from the rows of a dry run.
package triage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

// Report describes the messages that a dry run selected. Its texts come from
// messages, so print its JSON through package safetext.
type Report struct {
	redrive.Progress
	// Source is the name of the queue or the log.
	Source string `json:"source"`
	// Sample is set when the run saw only some of about SourceTotal messages.
	Sample      bool `json:"sample"`
	SourceTotal int  `json:"source_total"`
	// Selected counts the scanned messages that the rest of the report describes.
	Selected int `json:"selected"`

	// Groups are the largest, in falling order. Unlisted counts the messages of any others.
	Groups   []*Group `json:"groups"`
	Unlisted int      `json:"unlisted"`
	// Problems are why messages cannot be sent, the commonest first.
	Problems []Problem      `json:"problems"`
	Shapes   map[string]int `json:"shapes"`
	Parked   int            `json:"parked"`
	// Redrives counts the messages by how often they were redriven before.
	// The key 10 stands for ten times or more.
	Redrives map[int]int `json:"redrives"`
	Timeline Timeline    `json:"timeline"`
	// Expiry is nil for a log, and when nothing was selected.
	Expiry   *Expiry   `json:"expiry"`
	Messages []Message `json:"messages"`

	options redrive.Options
	now     time.Time
}

// mostRedrives bounds the keys of [Report.Redrives], since any sender can claim any count.
const mostRedrives = 10

// Problem is one reason for which messages would stay.
type Problem struct {
	Cause cause.Cause `json:"cause"`
	Count int         `json:"count"`
	// Detail is that of the first such message, whose id is ExampleID.
	Detail    string `json:"detail"`
	ExampleID string `json:"example_id"`
}

// Expiry says when the queue's retention deletes messages.
type Expiry struct {
	First      time.Time `json:"first"`
	WithinADay int       `json:"within_a_day"`
}

// rows visits the selected rows from the first, each time that it is called.
type rows func(visit func(*journal.Row)) error

// Build describes a dry run that has ended. Its memory does not grow with the run.
func Build(ctx context.Context, j *journal.Journal, run *journal.Run, progress redrive.Progress) (*Report, error) {
	r := newReport(run, progress)
	each := func(visit func(*journal.Row)) error {
		return j.EachRow(ctx, run, func(row *journal.Row) error {
			if row.Details.Cause != cause.NotSelected {
				visit(row)
			}
			return nil
		})
	}
	err := r.fill(each, run.Spec.Source.Retention)
	if err == nil {
		r.Messages, err = samples(ctx, j, run)
	}
	if err != nil {
		return nil, fmt.Errorf("read the dry run from the journal: %w", err)
	}
	return r, nil
}

func newReport(run *journal.Run, progress redrive.Progress) *Report {
	options := run.Spec.Job.Options
	held := max(run.Spec.Opened.Total, progress.Scanned)
	limited := options.Max > 0 && progress.Scanned >= options.Max || options.MaxRedriven > 0 && progress.Planned >= options.MaxRedriven
	return &Report{
		Progress: progress, Source: cmp.Or(run.Spec.Source.Name, arn.Name(run.Spec.Job.Source)),
		Sample: progress.State != redrive.StateCompleted || limited && progress.Scanned < held, SourceTotal: held,
		Problems: []Problem{}, Shapes: map[string]int{}, Redrives: map[int]int{},
		options: options, now: time.Now(),
	}
}

func (r *Report) fill(each rows, retention time.Duration) error {
	counter := newGroupCounter(r.options.GroupBy != "")
	var whole Group
	err := each(func(row *journal.Row) {
		at := r.failedAt(row)
		counter.add(row, at)
		whole.add(row, at)
		r.count(row)
		r.expire(row.Details.SentAt, retention)
	})
	if err == nil && counter.overflowed {
		counter.beginRecount()
		err = each(func(row *journal.Row) { counter.add(row, r.failedAt(row)) })
	}
	if err != nil {
		return err
	}
	r.Selected, r.Parked, r.Groups = whole.Count, whole.Parked, counter.largest()
	r.Unlisted = r.Selected - total(r.Groups)
	slices.SortStableFunc(r.Problems, func(a, b Problem) int { return b.Count - a.Count })

	r.Timeline = newTimeline(whole.Oldest.FailedAt, whole.Newest.FailedAt)
	selects := newSelects(r.Groups, r.options)
	err = each(func(row *journal.Row) {
		r.Timeline.add(r.failedAt(row))
		selects.try(row)
	})
	selects.finish()
	return err
}

// failedAt falls back on the send time when a message's own clock is absurd,
// since one such message would flatten the timeline.
func (r *Report) failedAt(row *journal.Row) time.Time {
	facts := &row.Details.Facts
	if facts.FailedAt.Before(facts.SentAt.AddDate(-1, 0, 0)) || facts.FailedAt.After(r.now.Add(day)) {
		return facts.SentAt.UTC()
	}
	return facts.FailedAt.UTC()
}

func (r *Report) count(row *journal.Row) {
	r.Shapes[row.Details.Shape]++
	r.Redrives[min(row.Redrives, mostRedrives)]++
	if row.Outcome != journal.Failed {
		return
	}
	i := slices.IndexFunc(r.Problems, func(p Problem) bool { return p.Cause == row.Details.Cause })
	if i < 0 {
		i = len(r.Problems)
		r.Problems = append(r.Problems, Problem{Cause: row.Details.Cause, Detail: row.Details.Detail, ExampleID: idOf(row)})
	}
	r.Problems[i].Count++
}

func (r *Report) expire(sentAt time.Time, retention time.Duration) {
	if retention == 0 || sentAt.IsZero() {
		return
	}
	at := sentAt.Add(retention).UTC()
	if r.Expiry == nil {
		r.Expiry = &Expiry{First: at}
	}
	if at.Before(r.Expiry.First) {
		r.Expiry.First = at
	}
	if at.Before(r.now.Add(day)) {
		r.Expiry.WithinADay++
	}
}
