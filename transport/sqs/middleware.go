package sqs

import "github.com/aws/smithy-go/middleware"

// trim removes the steps that every request would pay for and none needs. The
// retry step stays, with no retries, because it corrects signatures for a wrong
// local clock. A step that a later SDK lacks is no error.
func trim(stack *middleware.Stack) error {
	// In Lambda this adds the function's trace header, which SQS would put on
	// every message that has none of its own.
	_, _ = stack.Build.Remove("RecursionDetection")
	// There are no retries for an id to tie together, and nothing reads the raw reply.
	_, _ = stack.Build.Remove("ClientRequestID")
	_, _ = stack.Deserialize.Remove("AddRawResponseToMetadata")
	// It would log message bodies if the caller's config asked for that.
	_, _ = stack.Deserialize.Remove("RequestResponseLogger")
	return nil
}
