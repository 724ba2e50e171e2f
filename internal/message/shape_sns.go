package message

import "net/url"

// snsNotification matches SNS's wrapper. A subscriber expects it, so it stays on.
// Its home is the subscription, whose subscriber the message does not name.
func snsNotification(v *View) (facts, bool) {
	if !v.isNotification() {
		return facts{}, false
	}
	subscription := v.subscription()
	return facts{job: v.root.Get("TopicArn").Text(), home: home{ref: subscription, claim: Claim{Sender: Subscription, Via: subscription}}}, true
}

// subscription is the ARN in a notification's UnsubscribeURL, which is never fetched.
func (v *View) subscription() string {
	unsubscribe, err := url.Parse(v.root.Get("UnsubscribeURL").Text())
	if err != nil {
		return ""
	}
	return unsubscribe.Query().Get("SubscriptionArn")
}

func (v *View) isNotification() bool {
	return v.root.Get("TopicArn").Text() != "" && v.root.Get("Type").IsString() && v.root.Get("Message").IsString()
}

// notificationAttribute returns an attribute from inside SNS's wrapper.
func (v *View) notificationAttribute(name string) string {
	return v.root.Get("MessageAttributes").Get(name).Get("Value").Text()
}
