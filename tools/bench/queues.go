package main

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

// Queues is a helper's SQS stand-in. Its methods are called through net/rpc.
type Queues struct {
	load        Load
	server      *standin.Server
	dlq, target *standin.Queue
	// inSink lists what has reached the load's function, topic or bus.
	inSink func() []standin.Message

	mu    sync.Mutex
	sends Sends
}

// Endpoint is where the queues are.
type Endpoint struct {
	URL, DLQ, Target string
	// Sink is the ARN of the load's function, topic or bus.
	Sink string
	Env  []string
}

// Sends are known only after [Queues.Begin] was asked to time them.
type Sends struct {
	Messages int
	// First is when the first send arrived, and FirstByKey the first that each access key signed.
	First, Last time.Time
	FirstByKey  map[string]time.Time
}

// Seen is what the stand-in saw since [Queues.Begin].
type Seen struct {
	standin.Stats
	Sends      Sends
	Duplicates int
}

// Fill starts the stand-in, with the load in its DLQ and no latency yet.
func (q *Queues) Fill(load Load, at *Endpoint) (err error) {
	q.server, err = standin.Start()
	if err != nil {
		return err
	}
	q.load, q.dlq = load, q.server.CreateQueue(load.dlq(), standin.Settings{})
	q.target = q.server.CreateQueue(load.target(), standin.Settings{DeadLetterARN: q.dlq.ARN, MaxReceives: 3})
	for number := range load.Messages {
		q.dlq.Put(load.message(number))
	}
	*at = Endpoint{URL: q.server.URL(), DLQ: q.dlq.URL, Target: q.target.URL, Env: q.server.Env()}
	at.Sink, q.inSink = createSink(q.server, load.Sink)
	return nil
}

// Begin starts the measurement. Timing sends costs the stand-in CPU time, so it is optional.
func (q *Queues) Begin(timeSends bool, _ *struct{}) error {
	runtime.GC()
	if timeSends {
		q.sends = Sends{FirstByKey: map[string]time.Time{}}
		q.server.SetHook(q.timeSend)
	}
	err := q.server.WaitFor(context.Background(), func() bool { return q.server.Stats().InFlight == 0 })
	q.server.SetLatency(latency)
	q.server.ResetStats()
	return err
}

func (q *Queues) timeSend(_ context.Context, r standin.Request) standin.Verdict {
	if r.Action != standin.SendMessageBatch && r.Action != standin.SendMessage {
		return standin.Verdict{}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sends.Last = time.Now()
	arrived := q.sends.Last.Add(-latency) // A hook runs after the latency.
	if q.sends.Messages == 0 {
		q.sends.First = arrived
	}
	if q.sends.FirstByKey[r.AccessKey].IsZero() {
		q.sends.FirstByKey[r.AccessKey] = arrived
	}
	q.sends.Messages += len(r.Entries)
	return standin.Verdict{}
}

// AwaitArrivals returns once the target holds that many messages, or fails after two minutes.
func (q *Queues) AwaitArrivals(messages int, _ *struct{}) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	return q.server.WaitFor(ctx, func() bool { return q.target.Counts().Visible >= messages })
}

// EmptyDLQ is for a loop that only sends.
func (q *Queues) EmptyDLQ(_ bool, _ *struct{}) error {
	q.dlq.Take(q.load.Messages)
	return nil
}

// Audit ends the measurement. It fails unless every message left the DLQ and arrived as expected.
func (q *Queues) Audit(want Expectation, seen *Seen) (err error) {
	q.server.Close()
	seen.Stats, seen.Sends = q.server.Stats(), q.sends
	if left := q.dlq.Counts(); left != (standin.Counts{}) {
		return fmt.Errorf("the DLQ still holds messages: %+v", left)
	}
	if q.inSink != nil {
		seen.Duplicates, err = auditEvents(q.inSink(), q.load.Messages)
	} else {
		seen.Duplicates, err = q.load.audit(q.target, want)
	}
	return err
}
