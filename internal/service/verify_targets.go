package service

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/endpoint"
	"github.com/redrive-sqs/redrive/transport"
)

// sentTo is a target of a run, as it stands now.
type sentTo struct {
	address string
	// queue is set if the target is one.
	queue *transport.Queue
	// bounceTime is how long a message that fails needs to reach a DLQ, or 0 if that is unknown.
	bounceTime time.Duration
	err        error
}

func (v verification) readTargets(ctx context.Context) []sentTo {
	targets := make([]sentTo, len(v.sends.Targets))
	var reading errgroup.Group
	reading.SetLimit(16)
	for i, address := range v.sends.Targets {
		reading.Go(func() error {
			targets[i].address = address
			targets[i].err = v.readTarget(ctx, &targets[i])
			return nil
		})
	}
	_ = reading.Wait() // Each target keeps its own error.
	return targets
}

func (v verification) readTarget(ctx context.Context, target *sentTo) error {
	own, err := v.conn.queues.transport()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	via := endpoint.Access{Transport: own}
	if target.address == v.run.Spec.Target.ARN && v.run.Spec.Job.Options.ToRoleARN != "" {
		via.Transport, err = own.AssumeRole(ctx, v.run.Spec.Job.Options.ToRoleARN)
		if err != nil {
			return err
		}
	}
	return endpoint.Retry(ctx, optionalLookUpTimeout, func() error {
		sink, err := via.OpenSink(ctx, target.address)
		if err != nil {
			return err
		}
		target.bounceTime = sink.Target().BounceTime
		if _, isQueue := sink.(*endpoint.Queue); isQueue {
			target.queue = new(endpoint.Save(sink))
			target.bounceTime = endpoint.BounceTime(*target.queue)
		}
		return nil
	})
}

// keepsIDs reports whether AWS itself brings the target's failures to the DLQ, which then carry the id of their send.
func (t sentTo) keepsIDs(dlq string) bool {
	if t.queue != nil {
		return t.queue.DeadLetterARN == dlq
	}
	return arn.ParseResource(t.address).Kind != ""
}

// caveats say why the target may have failures that are not in the DLQ, this long after the last send.
func (t sentTo) caveats(dlq string, since time.Duration) (caveats []string) {
	name := arn.Label(t.address)
	switch {
	case t.err != nil:
		return []string{fmt.Sprintf("%s could not be read, so it may not have drained: %v", name, t.err)}
	case t.queue == nil && t.bounceTime == 0:
		return []string{fmt.Sprintf("the consumers behind %s may still be trying, and may have DLQs of their own", name)}
	case t.queue == nil && since < t.bounceTime:
		return []string{fmt.Sprintf("%s may go on trying for another %s, so more may return", name, (t.bounceTime - since).Round(time.Second))}
	case t.queue == nil:
		return nil
	}
	if depth := t.queue.Depth(); depth > 0 {
		caveats = append(caveats, fmt.Sprintf("%s has not drained: it holds about %d, so more may return", name, depth))
	}
	if other := t.queue.DeadLetterARN; other != "" && other != dlq {
		caveats = append(caveats, fmt.Sprintf("the redrive policy of %s moves its failures to %s, which was not looked at", name, arn.Name(other)))
	}
	return caveats
}
