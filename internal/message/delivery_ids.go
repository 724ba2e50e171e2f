package message

import (
	"cmp"
	"slices"
	"strings"
)

// DeliveryIDs are the ids that AWS may have answered with when this dead letter was sent: its own,
// which a redrive policy keeps, an invocation's request id, a notification's id and an event's.
func (v *View) DeliveryIDs() []string {
	ids := []string{v.Message.ID, v.header("RequestID"), v.invocationRecord().Get("requestContext").Get("requestId").Text()}
	if v.isNotification() {
		ids = append(ids, v.root.Get("MessageId").Text(), v.notificationAttribute("RequestID"))
	}
	if v.root.Get("detail-type").IsString() {
		ids = append(ids, v.root.Get("id").Text())
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// Failure is the error, or else the reason, cut to a length that can be kept for every message.
func (v *View) Failure() string {
	const longest = 200
	text := cmp.Or(v.Error, v.Reason)
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}
