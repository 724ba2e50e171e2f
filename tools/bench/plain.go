package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

// plainClient speaks SQS's JSON protocol as cheaply as it can: it signs nothing,
// verifies no checksum, and passes bodies and attributes on still encoded.
type plainClient struct {
	http *http.Client
	at   Endpoint
}

type plainMessage struct {
	ID                string `json:"MessageId"`
	ReceiptHandle     json.RawMessage
	Body              json.RawMessage
	MessageAttributes json.RawMessage
	Attributes        struct {
		Group string `json:"MessageGroupId"`
	}
}

func newPlainClient(t *trial) plainClient {
	return plainClient{&http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: t.concurrency}}, t.endpoint}
}

func plainMessageOf(m standin.Message) (plain plainMessage, err error) {
	type attribute struct{ DataType, StringValue string }
	attributes := make(map[string]attribute, len(m.Headers))
	for name, h := range m.Headers {
		attributes[name] = attribute{h.Type, h.Value}
	}
	plain.Body, err = json.Marshal(m.Body)
	if err == nil {
		plain.MessageAttributes, err = json.Marshal(attributes)
	}
	return plain, err
}

func (plainClient) group(m plainMessage) string { return m.Attributes.Group }

func (c plainClient) receive(ctx context.Context) ([]plainMessage, error) {
	return c.call(ctx, standin.ReceiveMessage, fmt.Appendf(nil, `{"QueueUrl":%q,"MaxNumberOfMessages":10,"WaitTimeSeconds":1,`+
		`"MessageAttributeNames":["All"],"MessageSystemAttributeNames":["MessageGroupId"]}`, c.at.DLQ))
}

func (c plainClient) send(ctx context.Context, messages []plainMessage) error {
	return c.batch(ctx, standin.SendMessageBatch, c.at.Target, messages, func(request []byte, m plainMessage) []byte {
		if group := m.Attributes.Group; group != "" {
			request = fmt.Appendf(request, `"MessageGroupId":%q,"MessageDeduplicationId":%q,`, group, m.ID)
		}
		return fmt.Appendf(request, `"MessageBody":%s,"MessageAttributes":%s`, []byte(m.Body), []byte(m.MessageAttributes))
	})
}

func (c plainClient) remove(ctx context.Context, messages []plainMessage) error {
	return c.batch(ctx, standin.DeleteMessageBatch, c.at.DLQ, messages, func(request []byte, m plainMessage) []byte {
		return append(append(request, `"ReceiptHandle":`...), m.ReceiptHandle...)
	})
}

func (c plainClient) batch(ctx context.Context, action standin.Action, queueURL string, messages []plainMessage,
	appendFields func([]byte, plainMessage) []byte,
) error {
	request := fmt.Appendf(make([]byte, 0, 1200*len(messages)), `{"QueueUrl":%q,"Entries":[`, queueURL)
	for i, m := range messages {
		request = append(appendFields(fmt.Appendf(request, `{"Id":"%d",`, i), m), "},"...)
	}
	_, err := c.call(ctx, action, append(request[:len(request)-1], "]}"...))
	return err
}

func (c plainClient) call(ctx context.Context, action standin.Action, body []byte) ([]plainMessage, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.at.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-amz-json-1.0")
	request.Header.Set("X-Amz-Target", "AmazonSQS."+string(action))
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential="+standin.AccessKey+"/20250101/"+standin.Region+"/sqs/aws4_request")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data := make([]byte, max(response.ContentLength, 0))
	if _, err := io.ReadFull(response.Body, data); err != nil {
		return nil, err
	}
	var reply struct {
		Messages []plainMessage
		Failed   []struct{}
	}
	if err := json.Unmarshal(data, &reply); err != nil || response.StatusCode != http.StatusOK || len(reply.Failed) > 0 {
		return nil, fmt.Errorf("%s: %s: %.300s", action, response.Status, data)
	}
	return reply.Messages, nil
}
