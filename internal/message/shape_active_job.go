package message

// activeJob matches a Rails job. Only Shoryuken is known to use its queue_name
// as the name of the SQS queue: other adapters map it to one.
func activeJob(v *View) (facts, bool) {
	f := facts{job: v.root.Get("job_class").Text()}
	if f.job == "" || v.root.Get("job_id") == "" || v.root.Get("arguments") == "" {
		return facts{}, false
	}
	if v.header("shoryuken_class") != "" {
		f.firstQueue = v.root.Get("queue_name").Text()
	}
	return f, true
}
