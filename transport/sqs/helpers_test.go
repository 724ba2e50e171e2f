package sqs_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/transport"
	"github.com/redrive-sqs/redrive/transport/sqs"
)

func start(t testing.TB) *standin.Server {
	server, err := standin.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

// testServer is a transport and one queue, "orders", on a stand-in of its own.
type testServer struct {
	*sqs.Transport
	server *standin.Server
	orders *standin.Queue
	queue  transport.Queue
}

func newTestServer(t testing.TB, settings standin.Settings) testServer {
	server := start(t)
	r := testServer{Transport: sqs.FromConfig(server.AWSConfig()), server: server, orders: server.CreateQueue("orders", settings)}
	var err error
	r.queue, err = r.Describe(t.Context(), "orders")
	require.NoError(t, err)
	server.ResetStats()
	return r
}

// always gives every request the same verdict.
func (r testServer) always(v standin.Verdict) {
	r.server.SetHook(func(context.Context, standin.Request) standin.Verdict { return v })
}

var (
	two    = []transport.Outgoing{{Body: "card 4242"}, {Body: "card 4343"}}
	anyTen = transport.ReserveOptions{Max: 10, Lease: time.Minute}
)
