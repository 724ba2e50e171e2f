package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/cli/console"
	"github.com/redrive-sqs/redrive/internal/cli/session"
)

// confirmRedrive asks before a start or a discard, once it is known that the run would not be refused.
func (a *app) confirmRedrive(ctx context.Context, in redrive.Input, dlq, target session.Queue) error {
	q := question{ask: "Redrive them?"}
	if in.Copy {
		q.ask = "Copy them?"
	} else if in.Discard {
		q.ask = "Discard them?"
		q.loss = fmt.Sprintf("this deletes %s from %s, which holds %s; %s", taken(in.Options), arn.Name(dlq.Ref), depth(dlq), keptIn(in.Log))
	}
	if !a.willAsk() {
		return a.confirm(ctx, q)
	}
	joins, err := a.checkStart(ctx, in, dlq)
	if err != nil {
		return err
	}
	q.facts = append(queueFacts("DLQ", dlq), fact{"Take", taken(in.Options)})
	q.facts = append(q.facts, filterFacts(in.Options)...)
	q.facts = append(q.facts, rateFact(in.Rate))
	if !in.Discard {
		q.facts = append(q.facts, changeFacts(in.Delivery)...)
		q.facts = append(q.facts, a.targetFacts(ctx, in, dlq, target)...)
	}
	switch {
	case joins:
		q.facts = append(q.facts, fact{"Run", "this run has not ended, and goes on"})
	case dlq.DeadLetterARN == "" || in.AcceptReceiveCount: // Otherwise a count would use up the messages' receives.
		q.count = func(ctx context.Context) error { return a.countMatches(ctx, in) }
	}
	return a.confirm(ctx, q)
}

func taken(o redrive.Options) string {
	words := "every message"
	if !selectsAll(o.Selection) {
		words = "the selected messages"
	}
	if o.Max > 0 {
		words += fmt.Sprintf(" among the first %d", o.Max)
	}
	if o.MaxRedriven > 0 {
		words += ", up to " + console.Count(o.MaxRedriven, "message")
	}
	return words
}

// filterFacts has a line for each rule that a message must pass.
func filterFacts(o redrive.Options) (facts []fact) {
	for _, rule := range []struct{ words, value string }{
		{"job is", o.Job}, {"reason is", o.Reason}, {"error matches", o.Error}, {"origin is", o.Origin},
		{"failed since", o.Since}, {"failed before", o.Until}, {"select", o.Select}, {"predicate", o.Predicate},
	} {
		if rule.value != "" {
			facts = append(facts, fact{"Filter", rule.words + " '" + rule.value + "'"})
		}
	}
	const idsShown = 3
	if ids := o.CleanIDs(); len(ids) > idsShown {
		facts = append(facts, fact{"Filter", fmt.Sprintf("id is %s or one of %d more", strings.Join(ids[:idsShown], ", "), len(ids)-idsShown)})
	} else if len(ids) > 0 {
		facts = append(facts, fact{"Filter", "id is " + strings.Join(ids, " or ")})
	}
	if o.ParkAfter > 0 {
		facts = append(facts, fact{"Filter", "redriven fewer than " + console.Count(o.ParkAfter, "time")})
	}
	return facts
}

func rateFact(rate float64) fact {
	if rate == 0 {
		return fact{"Rate", "no limit"}
	}
	return fact{"Rate", fmt.Sprintf("at most %v a second", rate)}
}

// changeFacts say how a message is changed on its way.
func changeFacts(d redrive.Delivery) []fact {
	transform, bypass := d.Transform, "no, unless a message already has the header"
	if transform == "" {
		transform = "none"
	}
	switch {
	case d.BypassBestEffort:
		bypass = "yes, where the header fits; any other message is sent without it"
	case d.Bypass:
		bypass = "yes: consumers are told to skip external effects"
	case d.ClearBypass:
		bypass = "no, and the header is removed from messages that have it"
	}
	return []fact{{"Transform", transform}, {"Bypass", bypass}}
}

func (a *app) targetFacts(ctx context.Context, in redrive.Input, dlq, target session.Queue) []fact {
	where := "the queue that each came from"
	if in.ToQueue != "" {
		where = targetName(dlq, target)
	}
	if in.Transform != "" {
		where += ", unless the transform sets .to"
	}
	facts := []fact{{"Target", where}}
	if in.ToQueue != "" {
		return facts
	}
	const guess = "a message that names no origin goes to "
	if dlq.Known {
		sources, err := a.session.Sources(ctx, dlq)
		if err == nil && len(sources) == 1 {
			return append(facts, fact{"Guess", guess + arn.Name(sources[0]) + ", the DLQ's only source"})
		} else if err == nil {
			return facts
		}
	}
	return append(facts, fact{"Guess", guess + "the DLQ's source, if the run finds exactly one"})
}
