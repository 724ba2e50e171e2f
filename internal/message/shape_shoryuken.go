package message

// shoryuken matches the message of a Shoryuken worker.
func shoryuken(v *View) (facts, bool) {
	worker := v.header("shoryuken_class")
	return facts{job: worker}, worker != ""
}
