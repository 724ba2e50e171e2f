package message

import "github.com/redrive-sqs/redrive/internal/wire/cause"

// schedulerRequest matches the request that EventBridge Scheduler could not make.
// A queue can take it only if it is the whole message, and no API request around one.
func schedulerRequest(v *View) (facts, bool) {
	schedule := v.header("SCHEDULE_ARN")
	if schedule == "" {
		return facts{}, false
	}
	f := deliveryFailure(v, schedule)
	switch target := f.home.ref; {
	case v.header("IS_PAYLOAD_TRUNCATED") == "true":
		f.home = unreachableHome(target, cause.SchedulerRequest, "EventBridge Scheduler cut this request short")
	case !isQueue(target) || v.root.Get("MessageBody") != "":
		f.home = unreachableHome(target, cause.SchedulerRequest, "this is an API request that EventBridge Scheduler could not make")
	}
	return f, true
}
