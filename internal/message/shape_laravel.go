package message

import "time"

// laravel matches a queued job. SQS counts its attempts, so nothing needs a reset.
func laravel(v *View) (facts, bool) {
	name := v.root.Get("displayName").Text()
	return facts{job: name}, name != "" && v.root.Get("uuid") != "" && v.root.Get("job") != "" &&
		v.root.Get("data").Get("command") != ""
}

// Expired reports whether the message is a Laravel job past its retryUntil, which a worker fails without running it.
func (v *View) Expired(now time.Time) bool {
	until, _ := v.root.Get("retryUntil").Int()
	if until <= 0 || until >= now.Unix() {
		return false
	}
	_, isJob := laravel(v)
	return isJob
}
