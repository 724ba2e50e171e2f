package main

import (
	"context"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/bypass"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/transport"
)

func TestAReplayIsHandledWithoutASecondCharge(t *testing.T) {
	server, err := standin.Start()
	require.NoError(t, err)
	defer server.Close()
	orders := server.CreateQueue("orders", standin.Settings{})
	orders.Put(
		standin.Message{ID: "bad", Body: `{}`},
		standin.Message{Body: `{"data":{"order_id":1}}`},
		standin.Message{Body: `{"data":{"order_id":2}}`, Headers: transport.Headers{bypass.Header: {Type: "String", Value: "1"}}},
	)

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var out strings.Builder
	ended := make(chan error, 1)
	go func() { ended <- consume(ctx, sqs.NewFromConfig(server.AWSConfig()), "orders", log.New(&out, "", 0)) }()
	require.NoError(t, server.WaitFor(ctx, func() bool { return len(orders.Messages()) == 1 }))
	stop()
	require.ErrorIs(t, <-ended, context.Canceled)

	assert.Equal(t, `message bad stays for another try: read the order: it has no data.order_id
order 1: card charged
order 1: marked as paid
order 2: a replay, so the card is not charged again
order 2: marked as paid
`, out.String())
}
