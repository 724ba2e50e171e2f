package standin_test

import (
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testServer is a stand-in and the SDK's own client, with its checksum validation on.
type testServer struct {
	*testing.T
	*standin.Server
	sdk *sqs.Client
}

func newTestServer(t *testing.T) testServer {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	server, err := standin.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return testServer{t, server, sqs.NewFromConfig(server.AWSConfig(), func(o *sqs.Options) { o.Retryer = aws.NopRetryer{} })}
}

// filled creates a queue of messages whose group is the first letter of their body.
func (r testServer) filled(name string, settings standin.Settings, bodies ...string) *standin.Queue {
	q := r.CreateQueue(name, settings)
	for _, body := range bodies {
		q.Put(standin.Message{Body: body, Group: body[:1]})
	}
	return q
}

func (r testServer) poll(q *standin.Queue, in sqs.ReceiveMessageInput) ([]types.Message, error) {
	in.QueueUrl = &q.URL
	out, err := r.sdk.ReceiveMessage(r.Context(), &in)
	if err != nil {
		return nil, err
	}
	return out.Messages, nil
}

func (r testServer) receive(q *standin.Queue, limit, wait int32) []types.Message {
	r.Helper()
	got, err := r.poll(q, sqs.ReceiveMessageInput{
		MaxNumberOfMessages: limit, WaitTimeSeconds: wait, MessageAttributeNames: []string{"All"},
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	})
	require.NoError(r, err)
	return got
}

func (r testServer) delete(q *standin.Queue, m types.Message) error {
	_, err := r.sdk.DeleteMessage(r.Context(), &sqs.DeleteMessageInput{QueueUrl: &q.URL, ReceiptHandle: m.ReceiptHandle})
	return err
}

func (r testServer) hide(q *standin.Queue, m types.Message, seconds int32) error {
	_, err := r.sdk.ChangeMessageVisibility(r.Context(), &sqs.ChangeMessageVisibilityInput{
		QueueUrl: &q.URL, ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: seconds,
	})
	return err
}

func (r testServer) attributes(url string) map[string]string {
	r.Helper()
	out, err := r.sdk.GetQueueAttributes(r.Context(), &sqs.GetQueueAttributesInput{QueueUrl: &url, AttributeNames: []types.QueueAttributeName{"All"}})
	require.NoError(r, err)
	return out.Attributes
}

func (r testServer) await(done func() bool) {
	r.Helper()
	require.NoError(r, r.WaitFor(r.Context(), done))
}

func bodies(messages []types.Message) []string {
	var list []string
	for _, m := range messages {
		list = append(list, *m.Body)
	}
	return list
}

// code is the name that the SDK reports for err, or "" for no error.
func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	} else if err != nil {
		return err.Error()
	}
	return ""
}
