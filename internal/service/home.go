package service

import (
	"context"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/message"
)

// Home is where a message would be sent if no target were named.
type Home struct {
	// Target is zero if the message would stay.
	Target
	// Why is the reason for that target, or for staying.
	Why string
}

// HomeOf asks AWS's configuration, as a run would.
func (l *Log) HomeOf(ctx context.Context, entry int64) (*Home, error) {
	preview, err := l.Preview(ctx, Ticked([]int64{entry}), Intent{Verb: l.SendVerb()})
	if err != nil {
		return nil, err
	} else if preview.Going == 0 {
		return &Home{Why: preview.Staying[0].Detail}, nil
	}
	home := &Home{Target: preview.Targets[0]}
	return home, l.each(ctx, []int64{entry}, func(logged journal.LogEntry) error {
		home.Why = message.ViewOf(logged.Message).WhyOrigin()
		return nil
	})
}
