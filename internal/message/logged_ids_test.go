package message_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/transport"
)

func TestLoggedIDsAreThoseOfTheRequestTheMessageAndTheTrace(t *testing.T) {
	for _, c := range []struct {
		message transport.Message
		want    []string
	}{
		{transport.Message{Body: "plain", Trace: "Root=1-5759e988-bd86;Sampled=1"}, []string{"sqs", "1-5759e988-bd86"}},
		{transport.Message{Headers: transport.Headers{"RequestID": {Type: "String", Value: "request"}}}, []string{"request", "sqs"}},
		{transport.Message{Body: `{"requestContext":{"requestId":"request"},"requestPayload":{}}`}, []string{"request", "sqs"}},
		{transport.Message{Body: `{"job":"j","trace_id":"trace","data":{},"meta":{"id":"own","schema_version":1}}`}, []string{"sqs", "own", "trace"}},
	} {
		assert.Equal(t, c.want, message.ViewOf(c.message).LoggedIDs("sqs"))
	}
}
