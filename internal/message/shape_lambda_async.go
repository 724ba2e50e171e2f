package message

import "cmp"

// lambdaAsync matches an event from a function's own DLQ. When that is a topic,
// the attributes are inside SNS's wrapper. Nothing names the function.
func lambdaAsync(v *View) (facts, bool) {
	attribute, claim := v.header, Claim{Sender: FunctionDLQ}
	if v.header("RequestID") == "" && v.isNotification() {
		attribute, claim.Via = v.notificationAttribute, cmp.Or(v.subscription(), "unknown")
	}
	code, message := attribute("ErrorCode"), attribute("ErrorMessage")
	if attribute("RequestID") == "" || (code == "" && message == "") {
		return facts{}, false
	}
	return facts{reason: code, error: message, home: home{claim: claim}}, true
}
