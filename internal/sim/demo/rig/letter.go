// Package rig holds what the demo and the benchmark share: dead letters that
// look like real ones, and an environment that keeps the binary off real services.
package rig

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/transport"
)

// Letter is a dead-lettered BabelQueue envelope of about 500 bytes. Its texts must be ASCII.
type Letter struct {
	// Number tells letters apart, and makes their ids.
	Number            int
	Job, Queue, Error string
	FailedAt          time.Time
	// Padding is how many bytes to add to the data.
	Padding int
}

const idHeader = "bq-message-id"

// ID returns a UUID that is the same for the same number and kind, and ends in the number.
func ID(kind, number int) string {
	mixed := uint64(number*16+kind+1) * 0x9E3779B97F4A7C15
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", mixed>>32, mixed>>16&0xFFFF, mixed>>4&0xFFF, kind, number)
}

// NumberOf returns the number of the letter that has these headers.
func NumberOf(headers transport.Headers) (int, bool) {
	id := headers.Get(idHeader)
	number, err := strconv.ParseUint(id[strings.LastIndexByte(id, '-')+1:], 16, 31)
	return int(number), err == nil
}

// Message is the letter as it lies in a DLQ.
func (l Letter) Message() standin.Message {
	text := func(value string) transport.Header { return transport.Header{Type: "String", Value: value} }
	number := func(value int64) transport.Header {
		return transport.Header{Type: "Number", Value: strconv.FormatInt(value, 10)}
	}
	return standin.Message{
		SentAt: l.FailedAt,
		Body: fmt.Sprintf(`%s,"attempts":3,"dead_letter":{"reason":"failed","error":%q,"failed_at":%d,"original_queue":%q,"attempts":3}}`,
			l.head(), l.Error, l.FailedAt.UnixMilli(), l.Queue),
		Headers: transport.Headers{
			"bq-job": text(l.Job), "bq-trace-id": text(ID(1, l.Number)), idHeader: text(ID(0, l.Number)),
			"bq-source-lang": text("go"), "bq-schema-version": number(1), "bq-created-at": number(l.createdAt()),
		},
	}
}

// ResetBody is the body that a redrive must deliver, written without the code that resets.
func (l Letter) ResetBody() string { return l.head() + `,"attempts":0}` }

func (l Letter) head() string {
	return fmt.Sprintf(`{"job":%q,"trace_id":%q,"data":{"order_id":%d,"customer":"cus_%06x","amount":%d.90,"currency":"EUR","note":"%s"},`+
		`"meta":{"id":%q,"queue":%q,"lang":"go","schema_version":1,"created_at":%d}`,
		l.Job, ID(1, l.Number), 9007199254740993+int64(l.Number), l.Number*7919%0xFFFFFF, 5+l.Number%200, strings.Repeat("x", l.Padding),
		ID(0, l.Number), l.Queue, l.createdAt())
}

func (l Letter) createdAt() int64 { return l.FailedAt.Add(-time.Minute).UnixMilli() }
