package stamp_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/message/stamp"
	"github.com/redrive-sqs/redrive/transport"
)

func TestAStampReadsBack(t *testing.T) {
	sent := time.Date(2026, 3, 1, 9, 30, 0, 123e6, time.UTC)
	for text, s := range map[string]stamp.Stamp{
		`{"id":"m1","origin":"orders","first_sent":"2026-03-01T09:30:00.123Z","run":"r1","redrives":2,"requeued":true}`: {
			ID: "m1", Origin: "orders", FirstSent: sent, Run: "r1", Redrives: 2, Requeued: true,
		},
		`{"id":"","run":"","redrives":0}`:                           {},
		`{"id":"","origin":"\"\u0000\uffff","run":"","redrives":0}`: {Origin: "\"\x00\uffff"},
	} {
		assert.Equal(t, transport.Header{Type: "String", Value: text}, s.Header())
		got, ok := stamp.Read(transport.Headers{stamp.Header: s.Header()})
		assert.True(t, ok)
		assert.Equal(t, s, got)
	}
}

func TestSomeoneElsesAttributeIsNoStamp(t *testing.T) {
	for _, h := range []transport.Header{
		{},
		{Type: "String", Value: "true"},
		{Type: "String", Value: `{"id":"m1"}`},
		{Type: "String", Value: `{"id":1,"run":"r","redrives":1}`},
		{Type: "String", Value: `{"id":"m","run":"r","redrives":-1}`},
		{Type: "String", Value: `{"id":"m","run":"r","redrives":1`},
		{Type: "Binary", Value: `{"id":"m","run":"r","redrives":1}`},
	} {
		got, ok := stamp.Read(transport.Headers{stamp.Header: h})
		assert.False(t, ok, h.Value)
		assert.Zero(t, got)
	}
}

func TestWildValuesAreTamed(t *testing.T) {
	got, ok := stamp.Read(transport.Headers{stamp.Header: {
		Type: "String", Value: `{"id":"m","run":"r","redrives":9223372036854775807,"first_sent":"soon","origin":7,"later":1}`,
	}})
	require.True(t, ok)
	assert.Equal(t, stamp.Stamp{ID: "m", Run: "r", Redrives: math.MaxInt32 - 1}, got)
}
