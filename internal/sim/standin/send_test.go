package standin_test

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

func TestChecksumsFollowTheDocumentedEncoding(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders", standin.Settings{})
	out, err := r.sdk.SendMessage(t.Context(), &sqs.SendMessageInput{
		QueueUrl: &q.URL, MessageBody: new("a"),
		MessageAttributes: map[string]types.MessageAttributeValue{
			"b": {DataType: new("Binary.raw"), BinaryValue: []byte{0, 0xff}},
			"a": {DataType: new("String"), StringValue: new("é")},
		},
		MessageSystemAttributes: map[string]types.MessageSystemAttributeValue{
			"AWSTraceHeader": {DataType: new("String"), StringValue: new("Root=1")},
		},
	})
	require.NoError(t, err)
	assert.Equal(t, "0cc175b9c0f1b6a831c399e269772661", *out.MD5OfMessageBody)
	assert.Equal(t, "c5bf6b0df250f84e4e3f939c1219e177", *out.MD5OfMessageAttributes)
	assert.Equal(t, "d6619b3d47b81d3fc72c0db005a70eda", *out.MD5OfMessageSystemAttributes)
	assert.Equal(t, out.MD5OfMessageAttributes, r.receive(q, 1, 0)[0].MD5OfMessageAttributes)
}

func TestAttributesAreValidated(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders", standin.Settings{MaxMessageBytes: 1024})
	for _, c := range []struct {
		name, kind, value string
		valid             bool
	}{
		{"a-b_c.9", "String", "v", true},
		{"AWSome", "String.custom", "v", true},
		{"aws.x", "String", "v", false},
		{"Amazon.x", "String", "v", false},
		{".a", "String", "v", false},
		{"a.", "String", "v", false},
		{"a..b", "String", "v", false},
		{"a b", "String", "v", false},
		{strings.Repeat("a", 257), "String", "v", false},
		{"a", "Text", "v", false},
		{"a", "String", "", false},
		{"a", "String", "\x01", false},
		{"a", "String", "\uffff", false},
		{"a", "Binary", "a string value", false},
		{"a", "Number", "-1.5e10", true},
		{"a", "Number", strings.Repeat("9", 38), true},
		{"a", "Number", strings.Repeat("9", 39), false},
		{"a", "Number", "1e127", false},
		{"a", "Number", "NaN", false},
		{"a", "Number", "0x10", false},
		// The body, name and type take the other 8 bytes.
		{"a", "String", strings.Repeat("v", 1016), true},
		{"a", "String", strings.Repeat("v", 1017), false},
	} {
		_, err := r.sdk.SendMessage(t.Context(), &sqs.SendMessageInput{
			QueueUrl: &q.URL, MessageBody: new("b"),
			MessageAttributes: map[string]types.MessageAttributeValue{c.name: {DataType: &c.kind, StringValue: &c.value}},
		})
		assert.Equal(t, map[bool]string{false: "InvalidParameterValue"}[c.valid], code(err), "%.20q %s %.40q", c.name, c.kind, c.value)
	}
}

func TestSomeFaultsFailAWholeBatch(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders.fifo", standin.Settings{})
	entry := func(id, body string, group *string) types.SendMessageBatchRequestEntry {
		return types.SendMessageBatchRequestEntry{Id: &id, MessageBody: &body, MessageGroupId: group, MessageDeduplicationId: &id}
	}
	good := entry("a", "a", new("g"))
	for want, entries := range map[string][]types.SendMessageBatchRequestEntry{
		"AWS.SimpleQueueService.EmptyBatchRequest":            {},
		"AWS.SimpleQueueService.BatchEntryIdsNotDistinct":     {good, good},
		"AWS.SimpleQueueService.InvalidBatchEntryId":          {good, entry("b!", "b", new("g"))},
		"AWS.SimpleQueueService.BatchRequestTooLong":          {good, entry("b", strings.Repeat("b", 1<<20), new("g"))},
		"MissingParameter":                                    {good, entry("b", "b", nil)},
		"AWS.SimpleQueueService.TooManyEntriesInBatchRequest": {good, good, good, good, good, good, good, good, good, good, good},
	} {
		_, err := r.sdk.SendMessageBatch(t.Context(), &sqs.SendMessageBatchInput{QueueUrl: &q.URL, Entries: entries})
		assert.Equal(t, want, code(err))
	}
	assert.Zero(t, q.Counts().Total())

	out, err := r.sdk.SendMessageBatch(t.Context(), &sqs.SendMessageBatchInput{
		QueueUrl: &q.URL, Entries: []types.SendMessageBatchRequestEntry{entry("b", "\x00", new("g")), good},
	})
	require.NoError(t, err)
	assert.Equal(t, "InvalidMessageContents", *out.Failed[0].Code)
	assert.True(t, out.Failed[0].SenderFault)
	assert.Equal(t, []string{"a"}, bodies(r.receive(q, 10, 0)), "a failed entry does not stop its group")
}

func TestDeduplicationLastsFiveMinutesEvenPastADelete(t *testing.T) {
	r := newTestServer(t)
	q := r.filled("orders.fifo", standin.Settings{ContentDeduplication: true})
	send := func() string {
		out, err := r.sdk.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: &q.URL, MessageBody: new("a"), MessageGroupId: new("g")})
		require.NoError(t, err)
		return *out.MessageId
	}
	first := send()
	require.Len(t, q.Take(10), 1)
	r.Advance(4 * time.Minute)
	assert.Equal(t, first, send())
	assert.Zero(t, q.Counts().Total())
	r.Advance(time.Minute)
	assert.NotEqual(t, first, send())
	assert.Equal(t, 1, q.Counts().Total())
}

func TestOnlyAStandardQueueDelaysOneMessage(t *testing.T) {
	r := newTestServer(t)
	q, fifo := r.filled("orders", standin.Settings{}), r.filled("orders.fifo", standin.Settings{ContentDeduplication: true})
	in := sqs.SendMessageInput{QueueUrl: &fifo.URL, MessageBody: new("a"), MessageGroupId: new("g"), DelaySeconds: 60}
	_, err := r.sdk.SendMessage(t.Context(), &in)
	assert.Equal(t, "InvalidParameterValue", code(err))

	in.QueueUrl = &q.URL
	_, err = r.sdk.SendMessage(t.Context(), &in)
	require.NoError(t, err)
	assert.Equal(t, standin.Counts{Delayed: 1}, q.Counts())
	r.Advance(time.Minute)
	assert.Equal(t, standin.Counts{Visible: 1}, q.Counts())
}
