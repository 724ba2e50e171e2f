package message

import (
	"slices"
	"strings"
)

// LoggedIDs are the ids by which a consumer's logs may mention the message that had
// this SQS id: those of the request, the message and the trace. They share no memory with it.
func (v *View) LoggedIDs(sqsID string) (ids []string) {
	const longest = 128
	_, root, _ := strings.Cut(v.Message.Trace, "Root=")
	root, _, _ = strings.Cut(root, ";")
	for _, id := range []string{
		v.header("RequestID"), v.notificationAttribute("RequestID"), v.invocationRecord().Get("requestContext").Get("requestId").Text(),
		sqsID, v.MetaID, v.Babel.TraceID, root,
	} {
		if id != "" && len(id) <= longest && !slices.Contains(ids, id) {
			ids = append(ids, strings.Clone(id))
		}
	}
	return ids
}
