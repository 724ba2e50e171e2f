package message

import (
	"cmp"
	"net/url"
	"path"
	"strings"

	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
)

// massTransit matches a message that MassTransit moved to an error or skipped
// queue, and its envelope however that came here.
func massTransit(v *View) (facts, bool) {
	job := firstMessageType(v.root)
	matched := isMassTransitEnvelope(v.root)
	for name := range v.Message.Headers {
		matched = matched || name == "MT-Reason" || strings.HasPrefix(name, "MT-Fault-")
	}
	if !matched {
		return facts{}, false
	}
	return facts{
		job:      cmp.Or(job, v.header("MT-Fault-MessageType")),
		reason:   v.header("MT-Reason"),
		error:    cmp.Or(v.header("MT-Fault-Message"), v.header("MT-Fault-ExceptionType")),
		home:     home{ref: massTransitQueue(v.header("MT-Fault-InputAddress"))},
		failedAt: timestamp(v.header("MT-Fault-Timestamp")),
	}, true
}

func firstMessageType(root jsonscan.Members) string {
	if types := root.Get("messageType").Elements(); len(types) > 0 {
		return types[0].Value.Text()
	}
	return ""
}

func isMassTransitEnvelope(root jsonscan.Members) bool {
	return strings.HasPrefix(firstMessageType(root), "urn:message:")
}

// massTransitQueue reduces amazonsqs://REGION/NAME or queue:NAME to the name.
// A topic's address, or another broker's, stays as it is.
func massTransitQueue(address string) string {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Query().Get("type") == "topic":
		return address
	case u.Scheme == "amazonsqs" && strings.Trim(u.Path, "/") != "":
		return path.Base(u.Path)
	case u.Scheme == "queue" && u.Opaque != "":
		return u.Opaque
	}
	return address
}
