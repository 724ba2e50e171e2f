package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

// sdkClient is the AWS SDK with its defaults, except for one connection a goroutine. It is for standard queues.
type sdkClient struct {
	sqs *sqs.Client
	at  Endpoint
}

func newSDKClient(t *trial) sdkClient {
	return sdkClient{sqs.NewFromConfig(sdkConfig(t)), t.endpoint}
}

func sdkConfig(t *trial) aws.Config {
	return aws.Config{
		Region: standin.Region, BaseEndpoint: &t.endpoint.URL,
		Credentials: credentials.NewStaticCredentialsProvider(standin.AccessKey, standin.AccessKey, ""),
		HTTPClient: awshttp.NewBuildableClient().WithTransportOptions(func(pool *http.Transport) {
			pool.MaxIdleConns, pool.MaxIdleConnsPerHost = t.concurrency, t.concurrency
		}),
	}
}

func (sdkClient) group(types.Message) string { return "" }

func (c sdkClient) receive(ctx context.Context) ([]types.Message, error) {
	out, err := c.sqs.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: &c.at.DLQ, MaxNumberOfMessages: 10, WaitTimeSeconds: 1, MessageAttributeNames: []string{"All"},
	})
	if err != nil {
		return nil, err
	}
	return out.Messages, nil
}

func (c sdkClient) send(ctx context.Context, messages []types.Message) error {
	entries := make([]types.SendMessageBatchRequestEntry, len(messages))
	for i, m := range messages {
		entries[i] = types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), MessageBody: m.Body, MessageAttributes: m.MessageAttributes}
	}
	out, err := c.sqs.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{QueueUrl: &c.at.Target, Entries: entries})
	if err != nil {
		return err
	}
	return firstFailure(out.Failed)
}

func (c sdkClient) remove(ctx context.Context, messages []types.Message) error {
	entries := make([]types.DeleteMessageBatchRequestEntry, len(messages))
	for i, m := range messages {
		entries[i] = types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle}
	}
	out, err := c.sqs.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: &c.at.DLQ, Entries: entries})
	if err != nil {
		return err
	}
	return firstFailure(out.Failed)
}

func firstFailure(failed []types.BatchResultErrorEntry) error {
	if len(failed) == 0 {
		return nil
	}
	return fmt.Errorf("an entry of a batch failed: %s", aws.ToString(failed[0].Message))
}
