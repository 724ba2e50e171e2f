package message

import "cmp"

// eventBridgeRule matches an event that a rule could not deliver. Its home is the rule's target.
func eventBridgeRule(v *View) (facts, bool) {
	rule := v.header("RULE_ARN")
	if rule == "" {
		return facts{}, false
	}
	f := deliveryFailure(v, rule)
	f.home.claim = Claim{Sender: Rule, Consumer: f.home.ref, Via: rule}
	return f, true
}

// deliveryFailure reads the attributes that rules and schedules both write.
func deliveryFailure(v *View, sender string) facts {
	return facts{
		job:    cmp.Or(v.root.Get("detail-type").Text(), sender),
		reason: v.header("ERROR_CODE"),
		error:  v.header("ERROR_MESSAGE"),
		home:   home{ref: v.header("TARGET_ARN")},
	}
}
