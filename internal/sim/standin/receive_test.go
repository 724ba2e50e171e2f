package standin_test

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/transport"
)

func TestAReceiveGivesOnlyTheAttributesAskedFor(t *testing.T) {
	r := newTestServer(t)
	q, h := r.filled("orders", standin.Settings{}), transport.Header{Type: "String", Value: "v"}
	q.Put(standin.Message{Body: "a", Trace: "Root=1", Group: "g", Headers: transport.Headers{"bq.job": h, "tenant": h, "other": h}})
	got, err := r.poll(q, sqs.ReceiveMessageInput{
		MessageAttributeNames: []string{"bq.*", "tenant"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"AWSTraceHeader"},
	})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"AWSTraceHeader": "Root=1"}, got[0].Attributes)
	assert.Equal(t, []string{"bq.job", "tenant"}, slices.Sorted(maps.Keys(got[0].MessageAttributes)))
}

func TestALeaseEndsTwelveHoursAfterItsReceive(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders", standin.Settings{VisibilityTimeout: 2 * time.Hour}, "a")
	m := r.receive(q, 1, 0)[0]
	r.Advance(time.Hour)
	assert.Equal(t, "InvalidParameterValue", code(r.hide(q, m, 11*3600)))
	assert.NoError(t, r.hide(q, m, 10*3600))
	r.Advance(10 * time.Hour)
	assert.ErrorAs(t, r.hide(q, m, 1), new(*types.MessageNotInflight))
}

func TestALapsedReceiptDeletesOnlyOnAStandardQueue(t *testing.T) {
	r := newTestServer(t)
	for name, want := range map[string]struct {
		code string
		left int
	}{"orders": {"", 0}, "orders.fifo": {"ReceiptHandleIsInvalid", 1}} {
		q := r.filled(name, standin.Settings{}, "a")
		m := r.receive(q, 1, 0)[0]
		q.Lapse()
		assert.Equal(t, want.code, code(r.delete(q, m)))
		assert.Equal(t, want.left, q.Counts().Total())
	}
}

func TestOnlyAStandardShortPollIsToldOfTheInFlightCap(t *testing.T) {
	r := newTestServer(t)
	fifo := r.filled("orders.fifo", standin.Settings{InFlightCap: 2}, "a", "b", "c")
	require.Len(t, r.receive(fifo, 10, 0), 2)
	assert.Empty(t, r.receive(fifo, 10, 0))

	q := r.filled("orders", standin.Settings{InFlightCap: 2}, "a", "b", "c")
	held := r.receive(q, 10, 0)
	_, err := r.poll(q, sqs.ReceiveMessageInput{})
	assert.ErrorAs(t, err, new(*types.OverLimit))
	assert.Empty(t, r.receive(q, 10, 1))
	require.NoError(t, r.delete(q, held[0]))
	assert.Equal(t, []string{"c"}, bodies(r.receive(q, 10, 0)))
}

func TestAFIFOReceiveDrainsOneGroupBeforeTheNext(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders.fifo", standin.Settings{}, "a1", "b1", "a2", "c1", "b2", "a3")
	assert.Equal(t, []string{"a1", "a2", "a3", "b1"}, bodies(r.receive(q, 4, 0)))
	assert.Equal(t, []string{"c1"}, bodies(r.receive(q, 4, 0)))
}

func TestAReceiveAttemptIsForgottenOnceAMessageChanges(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders.fifo", standin.Settings{}, "a", "b")
	in := sqs.ReceiveMessageInput{ReceiveRequestAttemptId: new("attempt")}
	first, err := r.poll(q, in)
	require.NoError(t, err)
	require.NoError(t, r.hide(q, first[0], 60))
	second, err := r.poll(q, in)
	require.NoError(t, err)
	assert.Equal(t, []string{"b"}, bodies(second))
}

func TestAnAbandonedPollStillTakesMessages(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders", standin.Settings{})
	ctx, cancel := context.WithCancel(t.Context())
	r.SetHook(func(context.Context, standin.Request) standin.Verdict {
		cancel()
		return standin.Verdict{}
	})
	_, err := r.sdk.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: &q.URL, WaitTimeSeconds: 20})
	require.ErrorIs(t, err, context.Canceled)
	q.Put(standin.Message{Body: "a"})
	r.await(func() bool { return q.Counts() == standin.Counts{InFlight: 1} })
}

func TestAPolicyMoveRestartsTheSentTimeOnlyOnFIFO(t *testing.T) {
	r := newTestServer(t)
	for suffix, age := range map[string]time.Duration{"": time.Hour, ".fifo": 0} {
		dlq := r.filled("dlq"+suffix, standin.Settings{})
		q := r.filled("orders"+suffix, standin.Settings{DeadLetterARN: dlq.ARN, MaxReceives: 3})
		ids := q.Put(standin.Message{Body: "a", Group: "g", Trace: "Root=1", SentAt: time.Now().Add(-time.Hour)})
		stop := q.FailAll()
		r.await(func() bool { return dlq.Counts().Visible == 1 })
		stop()
		m := dlq.Messages()[0]
		assert.Equal(t, []string{ids[0], "g", "Root=1", q.ARN}, []string{m.ID, m.Group, m.Trace, m.SourceARN})
		assert.WithinDuration(t, time.Now().Add(-age), m.SentAt, time.Minute)
	}
}

func TestRetentionRunsFromTheFirstSend(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("dlq", standin.Settings{Retention: time.Hour}, "new")
	q.Put(standin.Message{Body: "old", SentAt: time.Now().Add(-50 * time.Minute)})
	assert.Equal(t, 2, q.Counts().Total())
	r.Advance(10 * time.Minute)
	assert.Equal(t, []string{"new"}, bodies(r.receive(q, 10, 0)))
}

func TestAConsumerGetsAFailedMessageAgain(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders", standin.Settings{}, "a", "b")
	var seen []string
	stop := q.Consume(func(m standin.Message) bool {
		seen = append(seen, m.Body)
		return m.Body == "b" || m.Receives == 2
	})
	r.await(func() bool { return q.Counts().Total() == 0 })
	stop()
	assert.Equal(t, []string{"a", "a", "b"}, seen)
}

func TestWaitForWakesWhenALeaseLapses(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders", standin.Settings{VisibilityTimeout: 200 * time.Millisecond}, "a")
	r.receive(q, 1, 0)
	r.await(func() bool { return !q.Messages()[0].Hidden })
	assert.Equal(t, 1, q.Messages()[0].Receives)
}
