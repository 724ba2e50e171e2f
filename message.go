package redrive

import "time"

// Message is the view of a message that a [Predicate] judges and a [Transformer] edits. A
// select expression sees the same fields as JSON.
type Message struct {
	ID   string
	Body string
	// Payload is the innermost message, out of its wrappers and encodings. For a bare body it is Body.
	Payload string
	// Attributes has each attribute's value; a binary one is in base64.
	Attributes map[string]string
	Group      string
	// Shape names the framework or service that wrote the message.
	Shape, Job, Reason, Error string
	// Origin is where the message says that it came from, and To where the run would send it.
	Origin, To       string
	SentAt, FailedAt time.Time
	// Redrives is how many times the message was redriven before.
	Redrives int
}

// Predicate selects messages in Go. It is registered on a worker under a
// name, which [Selection.Predicate] gives. It must be safe for concurrent use.
type Predicate func(Message) bool

// Transformer edits a message in Go. It is registered on a worker under a name, which
// [Delivery.Transformer] gives. It returns the message with any of Body, Payload, Attributes,
// Group and To changed. An error or a panic leaves that message where it is, and the error's
// text goes into the report. It must be safe for concurrent use, and may be called twice for a message.
type Transformer func(Message) (Message, error)
