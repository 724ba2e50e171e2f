package message

import (
	"net/url"

	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

// snsNotification matches SNS's wrapper. A subscriber expects it, so it stays on.
// Its home is the subscription, whose subscriber the message does not name.
func snsNotification(v *View) (facts, bool) {
	if !v.isNotification() {
		return facts{}, false
	}
	var subscription string
	if unsubscribe, err := url.Parse(v.root.Get("UnsubscribeURL").Text()); err == nil {
		subscription = unsubscribe.Query().Get("SubscriptionArn")
	}
	return facts{
		job:  v.root.Get("TopicArn").Text(),
		home: unreachableHome(subscription, cause.SNSSubscription, "SNS left this notification, which does not say who its subscriber is"),
	}, true
}

func (v *View) isNotification() bool {
	return v.root.Get("TopicArn").Text() != "" && v.root.Get("Type").IsString() && v.root.Get("Message").IsString()
}

// notificationAttribute returns an attribute from inside SNS's wrapper.
func (v *View) notificationAttribute(name string) string {
	return v.root.Get("MessageAttributes").Get(name).Get("Value").Text()
}
