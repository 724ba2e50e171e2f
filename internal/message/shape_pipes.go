package message

import "github.com/redrive-sqs/redrive/internal/wire/cause"

// pipesRecord matches the record of a stream's batch that an EventBridge pipe gave up on.
func pipesRecord(v *View) (facts, bool) {
	context := v.root.Get("context")
	pipe := context.Get("partnerResourceArn").Text()
	if pipe == "" {
		return facts{}, false
	}
	return facts{
		job:      pipe,
		reason:   context.Get("condition").Text(),
		failedAt: timestamp(v.root.Get("timestamp").Text()),
		home:     unreachableHome(pipe, cause.PipesStream, "EventBridge Pipes left this record, which holds positions in a stream and no payload"),
	}, true
}
