package endpoint

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire"
	"github.com/redrive-sqs/redrive/transport"
)

// QueueSource is a queue as a source. It is a sink too, for the messages that a run requeues.
type QueueSource struct {
	*Queue
	options ReceiveOptions
	// messageSize is the recent size of a message, and fifoWidth how many polls a FIFO queue lately filled.
	messageSize, fifoWidth atomic.Int64
	// lost is set after a Take that failed, and may have hidden messages.
	lost atomic.Bool
}

// ReceiveOptions say how a run receives from a queue.
type ReceiveOptions struct {
	Lease       time.Duration
	Concurrency int
	// Follow makes Take wait for messages that are yet to be sent.
	Follow bool
	// WholeGroups is for a run that deletes nothing, and so gets one receive for each FIFO group.
	// It costs some messages a second receive, and shows the whole of every group of up to ten.
	WholeGroups bool
}

// NewQueueSource is the source for a queue that has been described.
func NewQueueSource(via Access, queue transport.Queue, options ReceiveOptions) *QueueSource {
	q := &QueueSource{Queue: NewQueue(via, queue), options: options}
	q.messageSize.Store(int64(q.Target().MaxMessageBytes))
	return q
}

// Traits implements [Source].
func (q *QueueSource) Traits() Traits {
	if q.queue.FIFO {
		return Traits{Order: GroupOrder}
	}
	return Traits{}
}

// Take implements [Source]. It polls until the page is full by count, bytes or
// time, or the queue shows no more. It lets every poll return.
func (q *QueueSource) Take(ctx context.Context, page wire.Page, request Requester) ([]journal.Entry, wire.Reserved, error) {
	r := q.receive(ctx, page, request)
	giveUpAt := time.Now().Add(followTime)
	for q.options.Follow && r.found.Dry && !r.found.Lost && ctx.Err() == nil && time.Now().Before(giveUpAt) {
		r = q.receive(ctx, page, request)
	}
	if r.found.Dry && !q.queue.FIFO && !q.options.Follow {
		// Only a short poll tells an empty queue from one that is at its limit of messages in flight.
		r.record(r.poll(ctx, min(page.Limit, transport.MaxBatch), 0))
		r.found.Dry = len(r.entries) == 0
	}
	if r.err != nil && len(r.entries) == 0 {
		q.lost.CompareAndSwap(false, r.found.Lost)
		return nil, wire.Reserved{}, r.err
	}
	r.found.Lost = q.lost.Swap(false) || r.found.Lost
	return r.entries, r.found, nil // The next Take meets an error that lasts.
}

// Extend implements [Source].
func (q *QueueSource) Extend(ctx context.Context, receipts []string) ([]error, error) {
	return q.via.Transport.Extend(ctx, q.queue, receipts, q.options.Lease)
}

// Ack implements [Source].
func (q *QueueSource) Ack(ctx context.Context, receipts []string) ([]error, error) {
	return q.via.Transport.Ack(ctx, q.queue, receipts)
}

// Release implements [Source].
func (q *QueueSource) Release(ctx context.Context, receipts []string) ([]error, error) {
	return q.via.Transport.Release(ctx, q.queue, receipts)
}
