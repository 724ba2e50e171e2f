package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/cli/console"
	"github.com/redrive-sqs/redrive/internal/cli/session"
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

// willAsk reports whether confirm would put its question to a person.
func (a *app) willAsk() bool { return !a.yes && a.console.Interactive() }

// confirm returns nil if the command may go ahead.
func (a *app) confirm(ctx context.Context, q question) error {
	switch {
	case a.yes, !a.console.Interactive() && q.loss == "":
		return nil
	case !a.console.Interactive():
		return usagef("%s\nthere is no terminal to ask on; pass --yes to go ahead", q.loss)
	}
	for _, f := range q.facts {
		a.console.Notef("  %-9s %s", f.name, f.value)
	}
	if q.loss != "" {
		a.console.Notef("%s.", strings.ToUpper(q.loss[:1])+q.loss[1:])
	}
	for {
		prompt := q.ask
		if q.count != nil {
			prompt += " (c counts the matches first)"
		}
		answer, err := a.console.Ask(ctx, prompt)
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
func queueFacts(role string, queue session.Queue) []fact {
	where, err := arn.Parse(queue.Ref)
	if err != nil || where.Account == "" || where.Region == "" {
		where.Account, where.Region = "the worker's own", "the worker's own"
	}
	return []fact{{"Account", where.Account}, {"Region", where.Region}, {role, arn.Name(queue.Ref) + ", which holds " + depth(queue)}}
}

func depth(queue session.Queue) string {
	if !queue.Known {
		return "a number of messages that cannot be read from here"
	}
	return "about " + console.Count(queue.Depth(), "message")
}

// targetName names a target, with its account and region if they are not the source's.
func targetName(source, target session.Queue) string {
	from, errFrom := arn.Parse(source.Ref)
	to, errTo := arn.Parse(target.Ref)
	if errFrom != nil || errTo != nil || to.Account == "" || to.Beside(from) {
		return arn.Name(target.Ref)
	}
	return fmt.Sprintf("%s, in account %s and region %s", to.Name, to.Account, to.Region)
}
