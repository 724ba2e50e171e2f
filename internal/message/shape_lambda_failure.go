package message

import (
	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

// lambdaFailure matches the record that Lambda sends to a destination. When the
// destination is a bus, the record is an event's detail. Its home is the function.
func lambdaFailure(v *View) (facts, bool) {
	record := v.root
	if record.Get("source").Text() == "lambda" {
		record = record.Get("detail").Members(nil)
	}
	if !record.Get("requestContext").IsObject() {
		return facts{}, false
	}
	f := invocationRecord(record)
	f.home = unreachableHome(f.job, cause.LambdaEvent, "this is Lambda's record of an invocation, so its home is a function and no queue")
	return f, f.job != "" || record.Get("requestPayload") != ""
}

// invocationRecord reads what the records of destinations and streams share. The job is the function.
func invocationRecord(record jsonscan.Members) facts {
	request := record.Get("requestContext")
	return facts{
		job:      request.Get("functionArn").Text(),
		reason:   request.Get("condition").Text(),
		error:    record.Get("responsePayload").Get("errorMessage").Text(),
		failedAt: timestamp(record.Get("timestamp").Text()),
	}
}
