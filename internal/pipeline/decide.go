package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/internal/message/outgoing"
	"github.com/redrive-sqs/redrive/internal/message/stamp"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
	"github.com/redrive-sqs/redrive/transport"
)

// decider makes the plans of one page.
type decider struct {
	*session
	page *journal.Page
	// samples is how many more messages the page offers to show.
	samples int
	// unstamped are the ids that a withdrawal knows only through the journal.
	unstamped map[string]bool
	// located remembers the last destination, which most messages share.
	located struct {
		ref, arn string
		fault    *cause.Fault
	}
}

func (d *decider) decide(ctx context.Context, e *journal.Entry, v *message.View, past journal.Past) (journal.Plan, error) {
	options := d.job.Options
	v.Redrives = max(v.Redrives, past.Redrives)
	plan, err := d.choose(ctx, e, v, past)
	if err != nil {
		return plan, err
	}
	plan.MetaID, plan.Job, plan.Redrives = clip(v.MetaID), clip(v.Job), v.Redrives
	if plan.Action == journal.Skip && options.RequeueSkipped && !options.DryRun {
		if out, fits := outgoing.Requeue(v, d.run.Name, d.run.Spec.Source); fits && d.carriesHeaders(d.source) {
			plan.Action, plan.Target, plan.Stamped = journal.Requeue, d.run.Spec.Source.ARN, true
			plan.Edit = journal.NewEdit(e.Message, out)
		}
	}
	d.weighDoubts(&plan, e, past)
	if options.DryRun && (plan.Action == journal.Send || plan.Action == journal.Drop) {
		plan.Action, plan.Fault = journal.Pretend, cause.Fault{Cause: cause.DryRun}
	}
	if plan.Action != journal.Send && plan.Action != journal.Drop {
		plan.Facts = d.factsOf(ctx, v, plan)
	}
	if plan.Sample = d.samples > 0 && plan.Fault.Cause != cause.NotSelected; plan.Sample {
		d.samples--
	}
	return plan, nil
}

func (s *session) viewOf(e *journal.Entry) *message.View {
	m := e.Message
	if e.LogID != 0 {
		m.ID = strconv.FormatInt(e.LogID, 10)
	}
	v := message.ViewOf(m)
	v.GuessOrigin(s.run.Spec.OnlySource)
	if target := s.run.Spec.Target.ARN; target != "" {
		v.To = s.shortName(target)
	} else if !s.job.Options.Discard && v.Unreachable == nil {
		v.To = s.shortName(v.Origin)
	}
	return v
}

func skip(c cause.Cause, detail string) journal.Plan {
	return journal.Plan{Action: journal.Skip, Fault: cause.Fault{Cause: c, Detail: detail}}
}

func fail(fault cause.Fault) journal.Plan { return journal.Plan{Action: journal.Fail, Fault: fault} }

func (d *decider) choose(ctx context.Context, e *journal.Entry, v *message.View, past journal.Past) (journal.Plan, error) {
	options := d.job.Options
	if dlq := d.run.Spec.Source.ARN; dlq != "" && !options.DryRun && sentBefore(past, dlq) && !options.Copy {
		// Its copy is further back in this very queue, and stands for it.
		plan := skip(cause.NotSelected, "an earlier run requeued it")
		plan.Action, plan.Target, plan.SentBefore = journal.Requeue, dlq, true
		return plan, nil
	}
	selected, fault := d.selects(ctx, v)
	switch {
	case fault != nil:
		return fail(*fault), nil
	case !selected:
		return skip(cause.NotSelected, ""), nil
	case options.ParkAfter > 0 && v.Redrives >= options.ParkAfter && len(past.Rows) == 0:
		return skip(cause.Parked, fmt.Sprintf("it was redriven %d times already", v.Redrives)), nil
	case options.Discard:
		return journal.Plan{Action: journal.Drop}, nil
	case v.Damage != nil:
		return fail(*v.Damage), nil
	case options.Format == redrive.FormatEnvelope && !v.Envelope:
		return fail(cause.Fault{Cause: cause.Undecodable, Detail: "the body is no envelope; --format auto sends it unchanged"}), nil
	case options.Copy && v.HasPayloadPointer():
		return fail(cause.Fault{
			Cause:  cause.S3Pointer,
			Detail: "a consumer of the copy would delete the stored payload that the original points to; redrive it without --copy",
		}), nil
	}
	return d.planSend(ctx, e, v, past)
}

func (d *decider) selects(ctx context.Context, v *message.View) (bool, *cause.Fault) {
	if d.job.SentBy == "" {
		return d.rules.selector.Match(ctx, v)
	}
	mark, stamped := stamp.Read(v.Message.Headers)
	return (stamped && mark.Run == d.job.SentBy) || d.unstamped[v.Message.ID], nil
}

func (d *decider) planSend(ctx context.Context, e *journal.Entry, v *message.View, past journal.Past) (journal.Plan, error) {
	options := d.job.Options
	var redirect string
	if d.rules.transform != nil {
		var fault *cause.Fault
		if v, redirect, fault = d.transform(ctx, v); fault != nil {
			return fail(*fault), nil
		}
	}
	targetARN, fault := d.destination(v, redirect)
	if fault != nil {
		return fail(*fault), nil
	}
	to, err := d.target(ctx, d.page.Number, targetARN)
	if err != nil {
		return journal.Plan{}, err
	} else if to.fault != nil {
		return fail(*to.fault), nil
	}
	v.Message.ID = cmp.Or(e.OriginalID, v.Message.ID)
	built, fault := outgoing.Build(v, outgoing.Options{
		Run: d.run.Name, Target: to.queue, Headers: d.carriesHeaders(d.sink),
		Bypass: options.Bypass, BypassBestEffort: options.BypassBestEffort, ClearBypass: options.ClearBypass,
	})
	if fault != nil {
		return fail(*fault), nil
	}
	plan := journal.Plan{Action: journal.Send, Target: targetARN, Bypassed: built.Bypassed, Stamped: built.Stamped}
	plan.Edit = journal.NewEdit(e.Message, built.Message)
	plan.Guessed = v.Guessed && redirect == "" && d.run.Spec.Target.ARN == ""
	for _, row := range past.Rows {
		if row.Removable() && row.Target == targetARN && !options.Copy {
			plan.SentBefore, plan.Bypassed = true, row.Bypassed()
		}
	}
	return plan, nil
}

// destination is the ARN of the queue that the transform, the run or the message names, in that order.
func (d *decider) destination(v *message.View, redirect string) (string, *cause.Fault) {
	switch {
	case redirect != "":
	case d.run.Spec.Target.ARN != "":
		return d.run.Spec.Target.ARN, nil
	case v.Unreachable != nil:
		return "", v.Unreachable
	}
	ref := cmp.Or(redirect, v.Origin)
	if ref != d.located.ref || ref == "" {
		d.located.ref = ref
		d.located.arn, d.located.fault = d.locate(ref)
	}
	return d.located.arn, d.located.fault
}

// transform returns the view of the edited message, and its new destination if it has one.
func (d *decider) transform(ctx context.Context, v *message.View) (*message.View, string, *cause.Fault) {
	edit, fault := d.rules.transform.Apply(ctx, v)
	if fault != nil || !edit.Changed {
		return v, edit.To, fault
	}
	if fault := outgoing.Validate(edit.Message); fault != nil {
		return v, "", fault
	}
	edited := message.ViewOf(edit.Message)
	edited.Origin, edited.Guessed, edited.Unreachable = v.Origin, v.Guessed, v.Unreachable
	edited.To, edited.Redrives = v.To, v.Redrives
	return edited, edit.To, edited.Damage
}

func (*decider) carriesHeaders(t transport.Transport) bool {
	_, ok := t.(transport.HeaderPublisher)
	return ok
}

func sentBefore(past journal.Past, targetARN string) bool {
	for _, row := range past.Rows {
		if row.Removable() && row.Target == targetARN {
			return true
		}
	}
	return false
}

// weighDoubts carries over the earlier sends of unknown outcome, and holds the
// message if the run would rather delay it than repeat it.
func (d *decider) weighDoubts(plan *journal.Plan, e *journal.Entry, past journal.Past) {
	options := d.job.Options
	if (plan.Action != journal.Send && plan.Action != journal.Requeue) || plan.SentBefore {
		return
	}
	plan.HoldOnDoubt = options.OnUncertain == redrive.UncertainHold
	// A replay has no on_uncertain, and holding an entry would stop its cursor for good.
	held := past.Held() && options.OnUncertain != redrive.UncertainResend && !options.Copy && !d.fromLog()
	for _, row := range past.Rows {
		// A doubtful requeue may have left a twin in the queue, which doubles a send to anywhere.
		concerns := held || row.Target == plan.Target || row.Target == d.run.Spec.Source.ARN
		if doubts := row.Details.Doubts + row.Details.Inherited; concerns && doubts > plan.InheritedDoubts {
			plan.InheritedDoubts, plan.DoubtedBy = doubts, row.Details.DoubtedBy
		}
	}
	if held || (plan.HoldOnDoubt && plan.InheritedDoubts+e.CarriedDoubts > 0) {
		plan.Action, plan.Fault = journal.Fail, journal.UncertainFault
	}
}

func (d *decider) factsOf(ctx context.Context, v *message.View, plan journal.Plan) *journal.Facts {
	facts := &journal.Facts{Shape: v.Shape, Reason: clip(v.Reason), Error: clip(v.Error), SentAt: v.SentAt, FailedAt: v.FailedAt}
	facts.Origin = clip(d.shortName(v.Origin))
	if !d.job.Options.DryRun || plan.Fault.Cause == cause.NotSelected {
		return facts
	}
	if d.rules.groupBy == nil {
		facts.FoldedError = message.FoldError(v.Error)
	} else if key, fault := d.rules.groupBy.Key(ctx, v); fault == nil {
		facts.Group = key
	}
	return facts
}

// clip bounds a text from a message, so that a row cannot keep a body in all but name.
func clip(text string) string {
	const longest = 500
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}
