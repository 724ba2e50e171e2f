package message

// laravel matches a queued job. SQS counts its attempts, so nothing needs a reset.
func laravel(v *View) (facts, bool) {
	name := v.root.Get("displayName").Text()
	return facts{job: name}, name != "" && v.root.Get("uuid") != "" && v.root.Get("job") != "" &&
		v.root.Get("data").Get("command") != ""
}
