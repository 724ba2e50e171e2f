package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

// CreatePairs adds that many queues, each with a DLQ.
func (q *Queues) CreatePairs(pairs int, _ *struct{}) error {
	for n := range pairs {
		dlq := q.server.CreateQueue(fmt.Sprintf("service-%d-failed", n), standin.Settings{})
		q.server.CreateQueue(fmt.Sprintf("service-%d", n), standin.Settings{DeadLetterARN: dlq.ARN, MaxReceives: 3})
	}
	return nil
}

// listQueues times `queues` on an account with as many queues as the load has messages. Half are DLQs.
func (t *trial) listQueues(ctx context.Context) (sample, error) {
	dlqs := t.load.Messages / 2
	if err := errors.Join(t.queues.client.Call("Queues.CreatePairs", dlqs-1, nil), t.begin(false)); err != nil {
		return sample{}, err
	}
	c := t.command(ctx, nil, "queues", "--json")
	s, err := t.timeCommand(c.Cmd)
	if listed := bytes.Count(c.stdout.Bytes(), []byte(`"arn"`)); err == nil && listed != dlqs {
		err = c.failure(fmt.Errorf("it listed %d of %d DLQs", listed, dlqs))
	}
	return s, err
}
