package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/cli/terminal"
	"github.com/redrive-sqs/redrive/internal/service"
)

// question is what a person must agree to first.
type question struct {
	facts []fact
	// loss says what the command deletes. With one, a script must pass --yes.
	loss string
	ask  string
	// count, if it is set, shows how many messages match. The answer c calls it.
	count func(context.Context) error
}

type fact struct{ name, value string }

// confirm returns nil if the command may go ahead.
func confirm(ctx context.Context, e *env, q question) error {
	switch {
	case e.yes, !e.term.Interactive() && q.loss == "":
		return nil
	case !e.term.Interactive():
		return usagef("%s\nthere is no terminal to ask on; pass --yes to go ahead", q.loss)
	}
	for _, f := range q.facts {
		e.term.Fact(f.name, f.value)
	}
	if q.loss != "" {
		e.term.Notef("%s.", strings.ToUpper(q.loss[:1])+q.loss[1:])
	}
	for {
		prompt := q.ask
		if q.count != nil {
			prompt += " (c counts the matches first)"
		}
		answer, err := e.term.Ask(ctx, prompt)
		switch {
		case err != nil:
			return err
		case answer == "y" || answer == "yes":
			return nil
		case q.count == nil || (answer != "c" && answer != "count"):
			return errDeclined
		}
		if err := q.count(ctx); err != nil {
			return err
		}
	}
}

// queueFacts say where a queue is and what it holds.
func queueFacts(role string, queue service.Queue) []fact {
	where, err := arn.Parse(queue.Ref)
	if err != nil || where.Account == "" || where.Region == "" {
		where.Account, where.Region = "the worker's own", "the worker's own"
	}
	return []fact{{"Account", where.Account}, {"Region", where.Region}, {role, arn.Name(queue.Ref) + ", which holds " + depth(queue)}}
}

func depth(queue service.Queue) string {
	if !queue.Known {
		return "a number of messages that cannot be read from here"
	}
	return "about " + terminal.Count(queue.Depth(), "message")
}

// targetName names a target, with its account and region if they are not the source's.
func targetName(source, target service.Queue) string {
	from, errFrom := arn.Parse(source.Ref)
	to, errTo := arn.Parse(target.Ref)
	if r := arn.ParseResource(target.Ref); r.Kind != "" {
		reach := map[arn.Kind]string{arn.Topic: "; every subscriber gets each message", arn.Bus: "; every rule that matches fires"}[r.Kind]
		return fmt.Sprintf("%s, in account %s and region %s%s", arn.Label(target.Ref), r.Account, r.Region, reach)
	}
	if errFrom != nil || errTo != nil || to.Account == "" || to.Beside(from) {
		return arn.Name(target.Ref)
	}
	return fmt.Sprintf("%s, in account %s and region %s", to.Name, to.Account, to.Region)
}

func keptIn(log string) string {
	if log == "" {
		return "with no --log, they are gone for good"
	}
	return fmt.Sprintf("they are kept in the log %q", log)
}

// taken says which messages a run takes.
func taken(o redrive.Options) string {
	words := "every message"
	if !service.SelectsAll(o.Selection) || o.InLog != "" {
		words = "the selected messages"
	}
	if o.Max > 0 {
		words += fmt.Sprintf(" among the first %d", o.Max)
	}
	if o.MaxRedriven > 0 {
		words += ", up to " + terminal.Count(o.MaxRedriven, "message")
	}
	return words
}

// filterFacts has a line for each rule that a message must pass.
func filterFacts(o redrive.Options) (facts []fact) {
	for _, rule := range []struct{ words, value string }{
		{"job is", o.Job}, {"reason is", o.Reason}, {"error matches", o.Error}, {"contains", o.Contains}, {"origin is", o.Origin},
		{"failed since", o.Since}, {"failed before", o.Until}, {"select", o.Select}, {"predicate", o.Predicate}, {"is in the log", o.InLog},
	} {
		if rule.value != "" {
			facts = append(facts, fact{"Filter", rule.words + " '" + rule.value + "'"})
		}
	}
	if o.ErrorFrom != "" {
		facts = append(facts, fact{"Error", "read from '" + o.ErrorFrom + "'"})
	}
	const idsShown = 3
	if ids := o.CleanIDs(); len(ids) > idsShown {
		facts = append(facts, fact{"Filter", fmt.Sprintf("id is %s or one of %d more", strings.Join(ids[:idsShown], ", "), len(ids)-idsShown)})
	} else if len(ids) > 0 {
		facts = append(facts, fact{"Filter", "id is " + strings.Join(ids, " or ")})
	}
	if o.ParkAfter > 0 {
		facts = append(facts, fact{"Filter", "redriven fewer than " + terminal.Count(o.ParkAfter, "time")})
	}
	return facts
}

func rateFact(d redrive.Delivery) fact {
	switch {
	case d.Rate == 0:
		return fact{"Rate", "no limit"}
	case d.Ramp > 0:
		return fact{"Rate", fmt.Sprintf("climbing over %s to at most %v a second", d.Ramp, d.Rate)}
	}
	return fact{"Rate", fmt.Sprintf("at most %v a second", d.Rate)}
}

// changeFacts say how a message is changed on its way.
func changeFacts(d redrive.Delivery) []fact {
	transform, bypass := d.Transform, "no, unless a message already has the header"
	if d.Transformer != "" {
		transform = "the worker's transformer " + d.Transformer
	} else if transform == "" {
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
	facts := []fact{{"Transform", transform}, {"Bypass", bypass}}
	if d.Dedupe != "" {
		facts = append(facts, fact{"Dedupe", "one message for each '" + d.Dedupe + "'; the others stay"})
	}
	return facts
}
