package pipeline

import (
	"cmp"
	"context"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/internal/message/outgoing"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
	"github.com/redrive-sqs/redrive/transport"
)

func (pl *planner) planSend(ctx context.Context, e *journal.Entry, v *message.View, past journal.Past) (journal.Plan, error) {
	options := pl.options
	var redirect string
	if pl.rules.transform != nil {
		var fault *cause.Fault
		if v, redirect, fault = pl.transform(ctx, v); fault != nil {
			return fail(*fault), nil
		}
	}
	targetARN, fault := pl.destination(v, redirect)
	if fault != nil {
		return fail(*fault), nil
	}
	to, err := pl.targets.get(ctx, pl.priority, targetARN)
	if err != nil {
		return journal.Plan{}, err
	} else if to.fault != nil {
		return fail(*to.fault), nil
	}
	v.Message.ID = cmp.Or(e.OriginalID, v.Message.ID)
	built, fault := outgoing.Build(v, outgoing.Options{
		Run: pl.run.Name, Target: transport.Queue{FIFO: to.Ordered, MaxMessageBytes: to.MaxMessageBytes}, Headers: to.Headers,
		Bypass: options.Bypass, BypassBestEffort: options.BypassBestEffort, ClearBypass: options.ClearBypass,
	})
	if fault != nil {
		return fail(*fault), nil
	}
	plan := journal.Plan{Action: journal.Send, Target: targetARN, Bypassed: built.Bypassed, Stamped: built.Stamped}
	plan.Edit = journal.NewEdit(e.Message, built.Message)
	plan.Guessed = v.Guessed && redirect == "" && pl.run.Spec.Target.ARN == ""
	for _, row := range past.Rows {
		if row.Removable() && row.Target == targetARN && !options.Copy {
			plan.SentBefore, plan.Bypassed = true, row.Bypassed()
		}
	}
	return plan, nil
}

// destination is the ARN of the queue that the transform, the run or the message names, in that order.
func (pl *planner) destination(v *message.View, redirect string) (string, *cause.Fault) {
	switch {
	case redirect != "":
	case pl.run.Spec.Target.ARN != "":
		return pl.run.Spec.Target.ARN, nil
	case v.Unreachable != nil:
		return "", v.Unreachable
	}
	ref := cmp.Or(redirect, v.Origin)
	if ref != pl.located.ref || ref == "" {
		pl.located.ref = ref
		pl.located.arn, pl.located.fault = pl.targets.home.locate(ref)
	}
	return pl.located.arn, pl.located.fault
}
