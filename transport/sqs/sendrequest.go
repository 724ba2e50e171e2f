package sqs

import (
	"encoding/base64"
	"sync"
	"unicode/utf8"

	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
	"github.com/redrive-sqs/redrive/transport"
)

// sendRequest writes the JSON of a SendMessageBatch.
type sendRequest struct {
	json    []byte
	fifo    bool
	entries int
	// invalidUTF8 means that the current entry has text which JSON cannot carry.
	invalidUTF8 bool
}

// sendRequests can be used again once their call returns, since [once] sends a copy.
var sendRequests = sync.Pool{New: func() any { return new(sendRequest) }}

func newSendRequest(to transport.Queue) *sendRequest {
	w := sendRequests.Get().(*sendRequest)
	*w = sendRequest{json: w.json[:0], fifo: to.FIFO}
	w.text(`{"QueueUrl":`, to.URL)
	w.raw(`,"Entries":[`)
	return w
}

// add leaves out a message that is not valid UTF-8, and then reports false.
func (w *sendRequest) add(id string, m *transport.Outgoing) bool {
	start := len(w.json)
	w.invalidUTF8 = false
	if w.entries > 0 {
		w.raw(`,`)
	}
	w.text(`{"Id":`, id)
	w.text(`,"MessageBody":`, m.Body)
	if m.Group != "" {
		w.text(`,"MessageGroupId":`, m.Group)
	}
	if w.fifo && m.DeduplicationID != "" {
		w.text(`,"MessageDeduplicationId":`, m.DeduplicationID)
	}
	if m.Trace != "" {
		w.attributes(`,"MessageSystemAttributes":{`, transport.Headers{traceHeader: {Type: "String", Value: m.Trace}})
	}
	if len(m.Headers) > 0 {
		w.attributes(`,"MessageAttributes":{`, m.Headers)
	}
	if w.invalidUTF8 {
		w.json = w.json[:start]
		return false
	}
	w.raw(`}`)
	w.entries++
	return true
}

func (w *sendRequest) attributes(before string, headers transport.Headers) {
	for name, h := range headers {
		w.text(before, name)
		w.text(`:{"DataType":`, h.Type)
		if h.Binary() {
			w.raw(`,"BinaryValue":"`)
			w.json = base64.StdEncoding.AppendEncode(w.json, []byte(h.Value))
			w.raw(`"`)
		} else {
			w.text(`,"StringValue":`, h.Value)
		}
		before = `},`
	}
	w.raw(`}}`)
}

func (w *sendRequest) finish() []byte {
	w.raw(`]}`)
	return w.json
}

func (w *sendRequest) raw(json string) { w.json = append(w.json, json...) }

func (w *sendRequest) text(before, value string) {
	w.invalidUTF8 = w.invalidUTF8 || !utf8.ValidString(value)
	w.json = jsonscan.AppendString(append(w.json, before...), value)
}
