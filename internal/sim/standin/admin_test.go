package standin_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

func TestAQueueIsManagedOverTheWire(t *testing.T) {
	r := newTestServer(t)
	create := func(name string, attributes map[string]string) error {
		_, err := r.sdk.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: &name, Attributes: attributes})
		return err
	}
	require.NoError(t, create("orders", map[string]string{"DelaySeconds": "5"}))
	assert.NoError(t, create("orders", map[string]string{"DelaySeconds": "5"}))
	assert.ErrorAs(t, create("orders", map[string]string{"DelaySeconds": "6"}), new(*types.QueueNameExists))
	assert.ErrorAs(t, create("slow", map[string]string{"DelaySeconds": "901"}), new(*types.InvalidAttributeValue))
	assert.ErrorAs(t, create("odd", map[string]string{"Colour": "red"}), new(*types.InvalidAttributeName))
	assert.Equal(t, "InvalidParameterValue", code(create("orders.fifo", nil)))

	url := r.Queue("orders").URL
	_, err := r.sdk.SetQueueAttributes(t.Context(), &sqs.SetQueueAttributesInput{QueueUrl: &url, Attributes: map[string]string{"VisibilityTimeout": "0"}})
	require.NoError(t, err)
	assert.Subset(t, r.attributes(url), map[string]string{"VisibilityTimeout": "0", "DelaySeconds": "5"})

	_, err = r.sdk.DeleteQueue(t.Context(), &sqs.DeleteQueueInput{QueueUrl: &url})
	require.NoError(t, err)
	assert.Nil(t, r.Queue("orders"))
	_, err = r.sdk.GetQueueUrl(t.Context(), &sqs.GetQueueUrlInput{QueueName: new("orders")})
	assert.ErrorAs(t, err, new(*types.QueueDoesNotExist))
	assert.Equal(t, "AWS.SimpleQueueService.NonExistentQueue", code(err))
}

func TestAListPagesOnlyWhenAskedTo(t *testing.T) {
	r := newTestServer(t)
	dlq := r.filled("dlq", standin.Settings{})
	for i := range 1001 {
		r.CreateQueue(fmt.Sprint("source", i), standin.Settings{DeadLetterARN: dlq.ARN, MaxReceives: 1})
	}
	out, err := r.sdk.ListDeadLetterSourceQueues(t.Context(), &sqs.ListDeadLetterSourceQueuesInput{QueueUrl: &dlq.URL})
	require.NoError(t, err)
	assert.Len(t, out.QueueUrls, 1000)
	assert.Nil(t, out.NextToken)
}
