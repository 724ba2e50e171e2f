package endpoint

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/endpoint/allow"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/transport"
	"github.com/redrive-sqs/redrive/transport/sqs"
)

func startStandIn(t *testing.T) (*standin.Server, Access) {
	server, err := standin.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server, Access{Transport: sqs.FromConfig(server.AWSConfig())}
}

// onStandIn opens the sink at an address, whose sends are the given action.
func onStandIn(t *testing.T, server *standin.Server, via Access, address string, send standin.Action, holds func() []standin.Message) sinkFixture {
	sink, err := via.OpenSink(t.Context(), address)
	require.NoError(t, err)
	return sinkFixture{
		sink: sink, denied: standin.AccessDenied, throttled: standin.Throttled,
		arrived: func() (all []transport.Outgoing) {
			for _, m := range holds() {
				all = append(all, transport.Outgoing{Body: m.Body, Headers: m.Headers})
			}
			return all
		},
		fail: func(v standin.Verdict) {
			server.SetHook(func(context.Context, standin.Request) standin.Verdict { return v })
		},
		requests: func() int { return server.Stats().ByAction[send] },
	}
}

func TestQueuesConform(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"orders", "orders.fifo"} {
		t.Run(name+" as a sink", func(t *testing.T) {
			testSink(t, func(t *testing.T) sinkFixture {
				server, via := startStandIn(t)
				return onStandIn(t, server, via, name, standin.SendMessageBatch, server.CreateQueue(name, standin.Settings{}).Messages)
			})
		})
		t.Run(name+" as a source", func(t *testing.T) {
			t.Parallel()
			testSource(t, func(t *testing.T, holding []transport.Outgoing) Source {
				server, via := startStandIn(t)
				server.CreateQueue(name, standin.Settings{})
				queue, err := via.Describe(t.Context(), name)
				require.NoError(t, err)
				source := NewQueueSource(via, queue, ReceiveOptions{Lease: time.Minute, Concurrency: 4})
				source.Send(t.Context(), holding)
				return source
			})
		})
	}
}

func TestOpenSinkRefusesWhatIsMissingForbiddenOrNoAddress(t *testing.T) {
	t.Parallel()
	server, via := startStandIn(t)
	server.CreateQueue("payroll", standin.Settings{})
	var err error
	via.Allow, err = allow.New([]string{"orders*"}, nil)
	require.NoError(t, err)
	for address, want := range map[string]error{"orders": transport.ErrNotFound, "payroll": transport.ErrDenied, "no such kind": ErrNoSink} {
		_, err := via.OpenSink(t.Context(), address)
		assert.ErrorIs(t, err, want, address)
	}
}
