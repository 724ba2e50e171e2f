package broker

import "fmt"

// Code is an error's name in the SQS JSON protocol.
type Code string

// The errors that the model raises.
const (
	BatchRequestTooLong          Code = "BatchRequestTooLong"
	EmptyBatchRequest            Code = "EmptyBatchRequest"
	InvalidAttributeValue        Code = "InvalidAttributeValue"
	InvalidMessageContents       Code = "InvalidMessageContents"
	InvalidParameterValue        Code = "InvalidParameterValue"
	MessageNotInflight           Code = "MessageNotInflight"
	MissingParameter             Code = "MissingParameter"
	OverLimit                    Code = "OverLimit"
	QueueDoesNotExist            Code = "QueueDoesNotExist"
	QueueNameExists              Code = "QueueNameExists"
	ReceiptHandleIsInvalid       Code = "ReceiptHandleIsInvalid"
	TooManyEntriesInBatchRequest Code = "TooManyEntriesInBatchRequest"
)

// Error is a refusal: the broker did not act. Like that of SQS, its text may
// quote the message.
type Error struct {
	Code Code
	Text string
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Text }

var errNoQueue = &Error{QueueDoesNotExist, "The specified queue does not exist."}

func invalid(format string, args ...any) error {
	return &Error{InvalidParameterValue, fmt.Sprintf(format, args...)}
}
