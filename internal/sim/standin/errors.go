package standin

import (
	"errors"
	"net/http"

	"github.com/redrive-sqs/redrive/internal/sim/broker"
)

// Code is an error's name in the SQS JSON protocol.
type Code = broker.Code

// Errors for a hook to inject. Lambda, SNS and EventBridge give those that they
// have under their own name and status. Any other name is sent as it is, with status 400.
const (
	Throttled       Code = "RequestThrottled"
	KmsThrottled    Code = "KmsThrottled"
	AccessDenied    Code = "AccessDenied"
	KmsAccessDenied Code = "KmsAccessDenied"
	ExpiredToken    Code = "ExpiredToken"
	// NotFound is for a function, topic, subscription, bus or rule.
	NotFound Code = "NotFound"
	// InternalError has status 500.
	InternalError Code = "InternalError"
	// ServiceUnavailable has status 503.
	ServiceUnavailable Code = "ServiceUnavailable"

	InvalidMessageContents = broker.InvalidMessageContents
	InvalidParameterValue  = broker.InvalidParameterValue
	QueueDoesNotExist      = broker.QueueDoesNotExist
	ReceiptHandleIsInvalid = broker.ReceiptHandleIsInvalid
)

const (
	batchEntryIDsNotDistinct Code = "BatchEntryIdsNotDistinct"
	invalidAction            Code = "InvalidAction"
	invalidAttributeName     Code = "InvalidAttributeName"
	invalidBatchEntryID      Code = "InvalidBatchEntryId"
	purgeQueueInProgress     Code = "PurgeQueueInProgress"
)

var errNotJSON = refuse(InvalidParameterValue, "The request is not JSON, or a parameter has the wrong type.")

// legacyCode is the error's name in the older query protocol, which SQS still
// gives in a header and in the failed entries of a batch.
func legacyCode(code Code) string {
	switch code {
	case QueueDoesNotExist:
		return "AWS.SimpleQueueService.NonExistentQueue"
	case broker.QueueNameExists:
		return "QueueAlreadyExists"
	case KmsThrottled:
		return "KMS.ThrottlingException"
	case KmsAccessDenied:
		return "KMS.AccessDeniedException"
	case batchEntryIDsNotDistinct, invalidBatchEntryID, purgeQueueInProgress, broker.BatchRequestTooLong,
		broker.EmptyBatchRequest, broker.MessageNotInflight, broker.TooManyEntriesInBatchRequest:
		return "AWS.SimpleQueueService." + string(code)
	}
	return string(code)
}

func status(code Code) int {
	switch code {
	case InternalError:
		return http.StatusInternalServerError
	case ServiceUnavailable:
		return http.StatusServiceUnavailable
	case AccessDenied, ExpiredToken, Throttled, purgeQueueInProgress, broker.OverLimit:
		return http.StatusForbidden
	case ReceiptHandleIsInvalid:
		return http.StatusNotFound
	}
	return http.StatusBadRequest
}

func fault(code Code) string {
	if status(code) >= http.StatusInternalServerError {
		return "Receiver"
	}
	return "Sender"
}

func notServed(action string) error {
	return refuse(invalidAction, "The action "+action+" is not valid for this endpoint.")
}

func refuse(code Code, text string) error { return &broker.Error{Code: code, Text: text} }

func injected(code Code) error { return refuse(code, "Injected by the stand-in.") }

func refusal(err error) *broker.Error {
	if e, ok := errors.AsType[*broker.Error](err); ok {
		return e
	}
	return &broker.Error{Code: InternalError, Text: err.Error()}
}
