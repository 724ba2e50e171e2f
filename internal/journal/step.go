package journal

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/redrive-sqs/redrive/internal/wire"
	"github.com/redrive-sqs/redrive/transport"
)

// step is what one commit adds to a page.
type step struct {
	Received []Entry
	Reserved *wire.Reserved
	Place    wire.Place
	Lost     bool
	Plans    []planned
	Changes  []Change
	Renewals []renewal
}

type planned struct {
	Index int
	Plan  Plan
}

type renewal struct {
	Index int
	Until time.Time
}

// storedStep is a part of a step. It is stored with encoding/gob, which matches
// fields by name: here and in the types within, a name never changes.
type storedStep struct {
	Received []Entry
	// Headers has the name, type and value of each header of each of Received.
	// gob writes a list of texts many times faster than it does a map.
	Headers  [][]string
	Reserved *wire.Reserved
	Place    wire.Place
	Lost     bool
	Plans    []planned
	Changes  []Change
	Renewals []renewal
}

// storedChanges is a step with nothing else, as most are. gob describes a type
// and all within it in each step, which takes longer than a few changes do.
type storedChanges struct{ Changes []Change }

// encodeStep writes s as a stream of parts. gob grows a buffer for each value,
// which for a whole page would allocate several times its size.
func encodeStep(s step) ([]byte, error) {
	const partSize = 16
	data := bytes.NewBuffer(make([]byte, 0, s.sizeHint()))
	encoder := gob.NewEncoder(data)
	if s.Reserved == nil && len(s.Received)+len(s.Plans)+len(s.Renewals) == 0 {
		err := encoder.Encode(storedChanges{s.Changes})
		return data.Bytes(), err
	}
	err := encoder.Encode(&storedStep{Reserved: s.Reserved, Place: s.Place, Lost: s.Lost, Changes: s.Changes, Renewals: s.Renewals})
	received := storedStep{Headers: make([][]string, partSize)}
	for part := range slices.Chunk(s.Received, partSize) {
		received.hold(part)
		err = errors.Join(err, encoder.Encode(&received))
	}
	for part := range slices.Chunk(s.Plans, partSize) {
		err = errors.Join(err, encoder.Encode(&storedStep{Plans: part}))
	}
	return data.Bytes(), err
}

// hold replaces the part's entries with no more than it had room for. It leaves
// out of a log's entries what the log itself keeps.
func (s *storedStep) hold(entries []Entry) {
	s.Received, s.Headers = append(s.Received[:0], entries...), s.Headers[:len(entries)]
	for i := range s.Received {
		e, texts := &s.Received[i], s.Headers[i][:0]
		if e.LogID != 0 {
			e.Message, e.OriginalID = transport.Message{ID: e.Message.ID}, ""
		}
		for name, h := range e.Message.Headers {
			texts = append(texts, name, h.Type, h.Value)
		}
		e.Message.Headers, s.Headers[i] = nil, texts
	}
}

// sizeHint is a little more than s usually takes when encoded.
func (s *step) sizeHint() int {
	const types, change, overhead = 512, 48, 256
	size := types + change*len(s.Changes)
	for i := range s.Received {
		if e := &s.Received[i]; e.LogID == 0 {
			size += e.Size() + len(e.Message.Receipt) + overhead
		}
	}
	for i := range s.Plans {
		size += len(s.Plans[i].Plan.Edit.Middle) + 2*overhead
	}
	return size
}

func decodeStep(data []byte) (step, error) {
	decoder := gob.NewDecoder(bytes.NewReader(data))
	var part storedStep
	err := decoder.Decode(&part)
	s := step{Reserved: part.Reserved, Place: part.Place, Lost: part.Lost, Changes: part.Changes, Renewals: part.Renewals}
	for err == nil {
		if len(part.Headers) > len(part.Received) {
			return s, errors.New("it has the headers of messages that it lacks")
		}
		for i, texts := range part.Headers {
			part.Received[i].Message.Headers = headersOf(texts)
		}
		s.Received, s.Plans = append(s.Received, part.Received...), append(s.Plans, part.Plans...)
		part = storedStep{}
		if err = decoder.Decode(&part); errors.Is(err, io.EOF) {
			return s, nil
		}
	}
	return s, err
}
