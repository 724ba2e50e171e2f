package message

import "github.com/redrive-sqs/redrive/internal/wire/cause"

// lambdaAsync matches an event from a function's own DLQ. When that is a topic,
// the attributes are inside SNS's wrapper. Nothing names the function.
func lambdaAsync(v *View) (facts, bool) {
	attribute := v.header
	if v.header("RequestID") == "" && v.isNotification() {
		attribute = v.notificationAttribute
	}
	code, message := attribute("ErrorCode"), attribute("ErrorMessage")
	if attribute("RequestID") == "" || (code == "" && message == "") {
		return facts{}, false
	}
	return facts{
		reason: code,
		error:  message,
		home:   unreachableHome("", cause.LambdaEvent, "a Lambda function failed on this event, so its home is no queue"),
	}, true
}
