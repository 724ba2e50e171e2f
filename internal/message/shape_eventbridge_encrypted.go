package message

import "github.com/redrive-sqs/redrive/internal/wire/cause"

// encryptedEvent matches the dead letter of an encrypted bus. No target can read it as it is.
func encryptedEvent(v *View) (facts, bool) {
	if v.root.Get("detail-type").Text() != "Encrypted Events" || v.root.Get("source").Text() != "aws.events" {
		return facts{}, false
	}
	f := deliveryFailure(v, "")
	f.home = unreachableHome(v.root.Get("detail").Get("event-bus-arn").Text(), cause.EventBridgeEncrypted,
		"an encrypted EventBridge bus left this event, which only the AWS Encryption SDK can read")
	return f, true
}
