package message

import (
	"slices"
	"strings"

	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
)

// nServiceBus matches a message whose headers are in one attribute, or in a
// wrapper around its body.
func nServiceBus(v *View) (facts, bool) {
	headers := v.root.Get("Headers").Members(nil)
	if attribute := v.header("NServiceBus.AmazonSQS.Headers"); attribute != "" {
		headers, _ = jsonscan.Object(attribute, nil) // Unreadable headers give no facts.
	} else if !slices.ContainsFunc(headers, func(m jsonscan.Member) bool { return strings.HasPrefix(m.Key, "NServiceBus.") }) {
		return facts{}, false
	}
	header := func(name string) string { return headers.Get("NServiceBus." + name).Text() }

	// The types are "Name, Assembly, Version=1.0.0.0;Base, Assembly".
	job := header("EnclosedMessageTypes")
	if end := strings.IndexAny(job, ",;"); end >= 0 {
		job = job[:end]
	}
	f := facts{
		job:    job,
		reason: header("ExceptionInfo.ExceptionType"),
		error:  header("ExceptionInfo.Message"),
		home:   home{ref: header("FailedQ")},
	}
	// A time is "2026-03-01 09:30:00:123456 Z".
	if t := header("TimeOfFailure"); len(t) == 28 {
		f.failedAt = timestamp(t[:10] + "T" + t[11:19] + "." + t[20:26] + t[27:])
	}
	return f, true
}
