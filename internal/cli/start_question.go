package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/service"
)

// confirmRedrive asks before a start or a discard, once it is known that the run would not be refused.
func confirmRedrive(ctx context.Context, e *env, plan *service.RedrivePlan) error {
	in, dlq := plan.Input, plan.DLQ
	q := question{ask: "Redrive them?"}
	if in.Copy {
		q.ask = "Copy them?"
	} else if in.Discard {
		q.ask = "Discard them?"
		q.loss = fmt.Sprintf("this deletes %s from %s, which holds %s; %s", taken(in.Options), arn.Name(dlq.Ref), depth(dlq), keptIn(in.Log))
	}
	if e.yes || !e.term.Interactive() {
		return confirm(ctx, e, q)
	}
	joins, err := plan.Check(ctx)
	if err != nil {
		return err
	}
	q.facts = append(queueFacts("DLQ", dlq), fact{"Take", taken(in.Options)})
	q.facts = slices.Concat(q.facts, filterFacts(in.Options), []fact{rateFact(in.Delivery)})
	if !in.Discard {
		q.facts = append(q.facts, changeFacts(in.Delivery)...)
		q.facts = append(q.facts, targetFacts(ctx, plan)...)
	}
	switch {
	case joins:
		q.facts = append(q.facts, fact{"Run", "this run has not ended, and goes on"})
	case plan.CanCount():
		q.count = func(ctx context.Context) error { return printCount(ctx, e, plan) }
	}
	return confirm(ctx, e, q)
}

func targetFacts(ctx context.Context, plan *service.RedrivePlan) []fact {
	where := "the queue, function or subscriber that failed on each"
	if plan.Input.ToQueue != "" {
		where = targetName(plan.DLQ, plan.Target)
	}
	if plan.Input.Transform+plan.Input.Transformer != "" {
		where += ", unless the transform sets .to"
	}
	facts := []fact{{"Target", where}}
	if plan.Input.ToQueue != "" {
		return facts
	}
	const guess = "a message that names no origin goes to "
	if sources, known := plan.Sources(ctx); !known {
		return append(facts, fact{"Guess", guess + "the DLQ's source, if the run finds exactly one"})
	} else if len(sources) == 1 {
		return append(facts, fact{"Guess", guess + arn.Name(sources[0]) + ", the DLQ's only source"})
	}
	return facts
}

// printCount says what the redrive would do, by a dry run of it.
func printCount(ctx context.Context, e *env, plan *service.RedrivePlan) error {
	p, err := plan.Count(ctx)
	if ctx.Err() != nil {
		return errRunInterrupted
	} else if err != nil {
		return err
	}
	if p.State == redrive.StateFailed || p.State == redrive.StateCancelled {
		return outcomeError(p)
	}
	verb := "sent"
	if plan.Input.Discard {
		verb = "deleted"
	}
	e.term.Notef("%d of %d scanned would be %s, and %d would fail.", p.Planned, p.Scanned, verb, p.Failed)
	if !plan.Input.Discard {
		for _, target := range slices.Sorted(maps.Keys(p.Targets)) {
			e.term.Notef("  %d to %s", p.Targets[target], target)
		}
	}
	if p.State == redrive.StateIncomplete {
		e.term.Notef("Not every message could be counted, so there may be more.")
	}
	e.term.NoteOnce(p.Note)
	return nil
}
