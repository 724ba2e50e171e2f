package message

// s3Event matches a bucket's notification, and the test event that S3 sends when one is set up.
func s3Event(v *View) (facts, bool) {
	if event := v.root.Get("Event").Text(); event == "s3:TestEvent" {
		return facts{job: event}, true
	}
	records := v.root.Get("Records").Elements()
	if len(records) == 0 || !records[0].Value.Get("s3").Get("bucket").IsObject() {
		return facts{}, false
	}
	return facts{job: records[0].Value.Get("eventName").Text()}, true
}
