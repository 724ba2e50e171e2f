package message

import (
	"cmp"
	"net/url"
	"path"
	"strings"
)

// massTransit matches a message that MassTransit moved to an error or skipped
// queue, and its envelope however that came here.
func massTransit(v *View) (facts, bool) {
	var job string
	if types := v.root.Get("messageType").Elements(); len(types) > 0 {
		job = types[0].Value.Text()
	}
	matched := strings.HasPrefix(job, "urn:message:")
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
