package pipeline

import (
	"context"
	"strings"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

// decision is a plan that its page does not have yet.
type decision struct {
	index int
	plan  journal.Plan
	// past and error are kept to plan a duplicate again. error may be the result of error_from.
	past  journal.Past
	error string
}

func newDecision(index int, plan journal.Plan, v *message.View, past journal.Past) decision {
	d := decision{index: index, plan: plan}
	if plan.DedupeKey != "" {
		d.past, d.error = past, strings.Clone(v.Error)
	}
	return d
}

// skipDuplicates turns into skips the decisions whose key belongs to another message.
// With dedupe, the workflow plans a page only once the earlier ones have closed,
// so every key is either in the journal or in this page.
func (pl *planner) skipDuplicates(ctx context.Context, p *journal.Page, decisions []decision) error {
	var keys []string
	for i := range decisions {
		if key := decisions[i].plan.DedupeKey; key != "" {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	owners, err := pl.journal.KeyOwners(ctx, pl.run, keys)
	if err != nil {
		return err
	}
	claim := func(key, id string) {
		if key != "" && owners[key] == "" {
			owners[key] = id
		}
	}
	for i := range p.Entries {
		if e := &p.Entries[i]; !e.Duplicate() {
			claim(e.Plan.DedupeKey, e.Message.ID)
		}
	}
	for i := range decisions {
		if d := &decisions[i]; sentEarlier(d.plan) {
			claim(d.plan.DedupeKey, p.Entries[d.index].Message.ID)
		}
	}
	for i := range decisions {
		d := &decisions[i]
		e, key := &p.Entries[d.index], d.plan.DedupeKey
		claim(key, e.Message.ID)
		if key == "" || owners[key] == e.Message.ID || d.plan.SentBefore {
			continue
		}
		id, _, _ := strings.Cut(owners[key], "@") // A log's entry carries its seek.
		duplicate := skip(cause.Duplicate, "it has the same dedupe key as "+id)
		duplicate.DedupeKey = key
		v := pl.viewOf(e)
		v.Redrives, v.Error = d.plan.Redrives, d.error
		if d.plan.Sample {
			pl.samples++
		}
		d.plan = pl.complete(ctx, duplicate, e, v, d.past)
	}
	return nil
}

// sentEarlier reports whether an earlier run sent the message, or may have, which gives it the first right to its key.
func sentEarlier(plan journal.Plan) bool { return plan.SentBefore || plan.InheritedDoubts > 0 }
