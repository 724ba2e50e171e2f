package main

import (
	"cmp"
	"context"
	"strconv"

	"github.com/redrive-sqs/redrive/internal/safetext"
	"github.com/redrive-sqs/redrive/internal/triage"
	"github.com/redrive-sqs/redrive/internal/wire"
	"github.com/redrive-sqs/redrive/starter"
)

// explainNoMatch shows, after a selection that matched nothing, what the
// messages have in the fields that it tested. With --json that goes to standard error.
func (a *app) explainNoMatch(ctx context.Context, ended starter.Status) {
	if !wire.NoneSelected(ended.Progress.Counts) || len(ended.Progress.Queues) > 0 {
		return
	}
	var fields []triage.FieldValues
	j, stored, err := a.session.Rows(ctx, ended)
	if err == nil {
		fields, err = triage.CommonValues(ctx, j, stored)
	}
	if err != nil {
		a.console.Notef("The messages' values cannot be shown: %v.", err)
		return
	}
	printf := a.console.Printf
	if a.json {
		printf = a.console.Notef
	}
	const widest = 120
	digits := len(strconv.Itoa(ended.Progress.Scanned))
	for _, f := range fields {
		printf("")
		printf("The commonest values of %s:", f.Field)
		for _, v := range f.Values {
			printf("  %*d  %s", digits, v.Count, safetext.Fit(cmp.Or(v.Value, "(none)"), widest))
		}
		if f.Others > 0 {
			printf("  %*d  (other values)", digits, f.Others)
		}
	}
}
