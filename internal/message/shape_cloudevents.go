package message

import "github.com/redrive-sqs/redrive/internal/message/jsonscan"

// cloudEvent matches a CloudEvent in the JSON format.
func cloudEvent(v *View) (facts, bool) {
	if !isCloudEvent(v.root) {
		return facts{}, false
	}
	return facts{job: v.root.Get("type").Text()}, true
}

func isCloudEvent(root jsonscan.Members) bool {
	return root.Get("specversion").IsString() && root.Get("type").IsString() && root.Get("id") != "" && root.Get("source") != ""
}
