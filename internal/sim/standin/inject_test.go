package standin_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

func TestCountsLag(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders", standin.Settings{}, "a")
	r.SetFaults(standin.Faults{CountLag: time.Minute})
	q.Put(standin.Message{Body: "b"})
	r.Advance(40 * time.Second)
	q.Put(standin.Message{Body: "c"})
	for _, want := range []string{"1", "2", "3"} {
		assert.Equal(t, want, r.attributes(q.URL)["ApproximateNumberOfMessages"])
		r.Advance(35 * time.Second)
	}
}

func TestRepliesCanBeFalselyEmpty(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders", standin.Settings{}, "a")
	r.SetFaults(standin.Faults{EmptyRate: 1})
	assert.Empty(t, r.receive(q, 1, 20))
	r.SetFaults(standin.Faults{EmptyUntil: time.Now().Add(time.Hour)})
	assert.Empty(t, r.receive(q, 1, 0))

	until := time.Now().Add(100 * time.Millisecond)
	r.SetFaults(standin.Faults{EmptyUntil: until})
	assert.Len(t, r.receive(q, 1, 20), 1)
	assert.WithinRange(t, time.Now(), until, until.Add(10*time.Second))
}

func TestLooseOrderFollowsItsSeedAndSparesFIFO(t *testing.T) {
	sent := strings.Fields("a0 a1 a2 a3 a4 a5 a6 a7 a8 a9")
	order := func(name string, seed uint64) []string {
		r := newTestServer(t)
		r.SetFaults(standin.Faults{Seed: seed, Shuffle: 5})
		return bodies(r.receive(r.filled(name, standin.Settings{}, sent...), 10, 0))
	}
	first := order("orders", 1)
	assert.ElementsMatch(t, sent, first)
	assert.Equal(t, first, order("orders", 1))
	assert.NotEqual(t, first, order("orders", 2))
	assert.Equal(t, sent, order("orders.fifo", 1))
}

func TestAMessageCanComeTwiceEvenAfterItsDelete(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders", standin.Settings{}, "a")
	r.SetFaults(standin.Faults{DuplicateRate: 1, DuplicateAfterDeleteRate: 1})
	first, second := r.receive(q, 10, 0)[0], r.receive(q, 10, 0)[0]
	assert.Equal(t, first.MessageId, second.MessageId)
	assert.Empty(t, r.receive(q, 10, 0))

	require.NoError(t, r.delete(q, first))
	assert.Equal(t, 1, q.Counts().Total(), "the first receipt is superseded")
	require.NoError(t, r.delete(q, second))
	assert.Zero(t, q.Counts().Total())

	ghost := r.receive(q, 10, 0)[0]
	assert.Equal(t, first.MessageId, ghost.MessageId)
	require.NoError(t, r.delete(q, ghost))
	assert.Empty(t, r.receive(q, 10, 0))
}

func TestTheHookSeesARequestBeforeAndAfterItActs(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders", standin.Settings{}, "a")
	m := r.receive(q, 1, 0)[0]
	depths := make(chan int, 2)
	r.SetHook(func(_ context.Context, request standin.Request) standin.Verdict {
		assert.Equal(t, standin.Request{
			Action: standin.DeleteMessage, Queue: "orders", ARN: q.ARN, AccessKey: standin.AccessKey, Account: standin.Account,
			Entries: []standin.Entry{{MessageID: *m.MessageId}},
		}, request)
		depths <- q.Counts().Total()
		return standin.Verdict{After: func() { depths <- q.Counts().Total() }}
	})
	require.NoError(t, r.delete(q, m))
	assert.Equal(t, []int{1, 0}, []int{<-depths, <-depths})
}

func TestStatsCountWhatWasAskedFor(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders", standin.Settings{}, "a")
	r.SetLatency(20 * time.Millisecond)
	require.NoError(t, r.delete(q, r.receive(q, 1, 0)[0]))
	_, err := r.sdk.GetQueueUrl(t.Context(), &sqs.GetQueueUrlInput{QueueName: new("theirs"), QueueOwnerAWSAccountId: new("999999999999")})
	require.Error(t, err)

	stats := r.Stats()
	assert.Equal(t, map[string]map[standin.Action]int{
		q.ARN: {standin.ReceiveMessage: 1, standin.DeleteMessage: 1},
		"arn:aws:sqs:us-east-1:999999999999:theirs": {standin.GetQueueURL: 1},
	}, stats.ByQueue)
	assert.Equal(t, map[string]int{standin.Account: 3}, stats.ByCaller)
	assert.Equal(t, []int{3, 0, 1}, []int{stats.Total, stats.InFlight, stats.PeakInFlight})
	assert.GreaterOrEqual(t, stats.LastDelete.Sub(stats.FirstReceive), 40*time.Millisecond)
}

func TestCloseEndsAWaitingPoll(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders", standin.Settings{})
	polled := make(chan error)
	go func() {
		_, err := r.poll(q, sqs.ReceiveMessageInput{WaitTimeSeconds: 20})
		polled <- err
	}()
	r.await(func() bool { return r.Stats().InFlight == 1 })
	r.Close()
	assert.Error(t, <-polled)
}
