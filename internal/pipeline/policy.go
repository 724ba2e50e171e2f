package pipeline

import (
	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/transport"
)

// CheckRedrivePolicy refuses a run that would receive messages and leave them in
// a queue whose policy counts those receives. selects says that the run takes
// only some of the messages.
func CheckRedrivePolicy(source transport.Queue, options redrive.Options, selects bool) error {
	leavesSome := selects || options.DryRun || options.Copy || options.ParkAfter > 0
	if source.DeadLetterARN == "" || !leavesSome || options.AcceptReceiveCount {
		return nil
	}
	return invalidf("%s has a redrive policy: after %d receives a message moves on to %s, and this run would receive messages "+
		"and leave them; pass --accept-receive-count (accept_receive_count) to go ahead",
		source.Name, source.MaxReceives, arn.Name(source.DeadLetterARN))
}
