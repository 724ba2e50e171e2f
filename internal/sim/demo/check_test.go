package demo

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/bypass"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/transport"
)

func TestChecksFailWhenTheQueuesDisagree(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*queues)
		want  []string
	}{
		"a sound run": {func(*queues) {}, nil},
		"a loss":      {func(s *queues) { s.emails.Take(1) }, []string{"nothing lost: 1998 of 1999 reached their own queue intact"}},
		"a deletion":  {func(s *queues) { s.dlq.Take(1) }, []string{"the damaged message is untouched, and the DLQ holds 0"}},
		"an uncounted duplicate": {func(s *queues) {
			twin := s.emails.Messages()[0]
			twin.ID = ""
			s.emails.Put(twin)
		}, []string{"1 duplicates from the crash, within the 0 reported as uncertain"}},
		"a missing header": {func(s *queues) { s.orders.Put(standin.Message{Body: s.orders.Take(1)[0].Body}) }, []string{
			"effects bypassed on every replay: 1508 in orders, 490 in emails", "6 cards charged, for the 5 new orders; 0 emails sent",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			server, err := standin.Start()
			require.NoError(t, err)
			defer server.Close()
			s := newQueues(server, time.Now())
			scanned := len(s.dlq.Take(math.MaxInt))
			s.dlq.Put(s.damaged)
			for d := range s.expected {
				server.Queue(d.queue).Put(standin.Message{Body: d.body, Headers: transport.Headers{bypass.Header: {Type: "String", Value: "1"}}})
			}
			c.spoil(s)

			counts := redrive.Counts{Scanned: scanned, Redriven: scanned - 1, Bypassed: scanned - 1, Failed: 1}
			var failed []string
			for _, check := range s.checks(s.consume(t.Context()), redrive.Progress{State: redrive.StateCompleted, Counts: counts}) {
				if !check.holds {
					failed = append(failed, check.claim)
				}
			}
			assert.Equal(t, c.want, failed)
		})
	}
}
