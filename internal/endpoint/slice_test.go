package endpoint

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/redrive-sqs/redrive/transport"
)

// sliceSink is the least that a new sink needs.
type sliceSink struct {
	mu       sync.Mutex
	messages []transport.Outgoing
}

func (*sliceSink) Target() Target {
	return Target{Address: "slice:", Name: "slice", MaxBatch: 3, MaxBatchBytes: 1 << 20, MaxMessageBytes: 1 << 20, Headers: true}
}

func (s *sliceSink) Send(_ context.Context, batch []transport.Outgoing) []Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages = append(s.messages, batch...)
	return slices.Repeat([]Result{{Outcome: Accepted}}, len(batch))
}

func TestASinkThatAppendsToASliceConforms(t *testing.T) {
	t.Parallel()
	testSink(t, func(*testing.T) sinkFixture {
		sink := &sliceSink{}
		return sinkFixture{sink: sink, arrived: func() []transport.Outgoing { return sink.messages }}
	})
}
