package journal

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/redrive-sqs/redrive/transport"
)

// A logged message is a format byte, its send time in milliseconds, and then
// texts that each follow their length: five fields, and three for each header.
// Unlike JSON this keeps any bytes, and unlike gob it has no cost for each value.
const messageFormat = 1

const textsPerHeader = 3

var errDamagedEntry = errors.New("a log entry is damaged")

func encodeMessage(m transport.Message) []byte {
	data := make([]byte, 1, 256+transport.Outgoing{Body: m.Body, Headers: m.Headers}.Size())
	data[0] = messageFormat
	data = binary.AppendVarint(data, millis(m.SentAt))
	put := func(texts ...string) {
		for _, text := range texts {
			data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
		}
	}
	put(m.ID, m.Group, m.Trace, m.SourceARN, m.Body)
	for name, h := range m.Headers {
		put(name, h.Type, h.Value)
	}
	return data
}

func decodeMessage(data []byte) (transport.Message, error) {
	const fixed = 5
	if len(data) == 0 || data[0] != messageFormat {
		return transport.Message{}, errDamagedEntry
	}
	sentAt, width := binary.Varint(data[1:])
	if width <= 0 {
		return transport.Message{}, errDamagedEntry
	}
	whole := string(data)
	texts := make([]string, 0, fixed+textsPerHeader*transport.MaxHeaders)
	for at := 1 + width; at < len(data); {
		length, width := binary.Uvarint(data[at:])
		if width <= 0 || length > uint64(len(data)-at-width) {
			return transport.Message{}, errDamagedEntry
		}
		at += width + int(length)
		texts = append(texts, whole[at-int(length):at])
	}
	if len(texts) < fixed || (len(texts)-fixed)%textsPerHeader != 0 {
		return transport.Message{}, errDamagedEntry
	}
	m := transport.Message{ID: texts[0], Group: texts[1], Trace: texts[2], SourceARN: texts[3], Body: texts[4]}
	if sentAt != 0 {
		m.SentAt = time.UnixMilli(sentAt)
	}
	m.Headers = headersOf(texts[fixed:])
	return m, nil
}

// headersOf reads the name, type and value of each header.
func headersOf(texts []string) transport.Headers {
	if len(texts) == 0 {
		return nil
	}
	headers := make(transport.Headers, len(texts)/textsPerHeader)
	for ; len(texts) >= textsPerHeader; texts = texts[textsPerHeader:] {
		headers[texts[0]] = transport.Header{Type: texts[1], Value: texts[2]}
	}
	return headers
}
