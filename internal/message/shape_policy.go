package message

import "strings"

// movedByPolicy matches a message that SQS moved, which records no reason. After
// a requeue, the source's ARN survives only in our stamp.
func movedByPolicy(v *View) (facts, bool) {
	return facts{}, v.Message.SourceARN != "" || v.Stamp.Requeued && strings.HasPrefix(v.Stamp.Origin, "arn:")
}
