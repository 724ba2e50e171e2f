// Package envelope recognises and resets BabelQueue envelopes.
//
// An envelope is a JSON object with a job (or urn) and a trace_id, which are
// strings that are not empty, data that is not null, and a meta.schema_version
// of 1. Keys match exactly, once their escapes are decoded, and of duplicate
// keys the last counts. Arrays and objects may nest 1,000 deep.
//
// The functions are pure, and their errors never quote a body.
package envelope

import (
	"errors"
	"fmt"

	"github.com/redrive-sqs/redrive/internal/message/babel"
	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
)

// Every error of this package is, or wraps, exactly one of these.
var (
	// ErrNotEnvelope means that the body is some other kind of message.
	ErrNotEnvelope = errors.New("not a BabelQueue envelope")
	// ErrDamaged means that the body is no envelope, yet has a numeric
	// meta.schema_version beside job, urn, trace_id or dead_letter.
	ErrDamaged = errors.New("damaged BabelQueue envelope")
)

// Check returns nil if body is an envelope.
func Check(body []byte) error {
	_, err := scan(string(body))
	return err
}

// Reset returns a copy of an envelope without its top-level dead_letter and
// with its top-level attempts set to 0. For any other body it returns the
// error that [Check] gives.
//
// It splices bytes, so key order, spacing, escapes and numbers stay as they
// were. One comma, with the space around it, leaves with dead_letter.
// Duplicates of either key are all treated alike. An envelope without attempts
// gains none.
func Reset(body []byte) ([]byte, error) {
	text := string(body)
	root, err := scan(text)
	if err != nil {
		return nil, err
	}
	return []byte(babel.Reset(text, root)), nil
}

func scan(body string) (jsonscan.Members, error) {
	root, err := jsonscan.Object(body, make(jsonscan.Members, 0, 8))
	switch e, err := babel.Read(body, root, err); {
	case err == nil:
		return root, nil
	case e.Claimed:
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	default:
		return nil, ErrNotEnvelope
	}
}
