package pipeline

import (
	"cmp"
	"strings"

	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/endpoint"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

// home is the account and region within which a message may name a target: the
// DLQ's or, in a replay with a to_queue, the target's.
type home struct {
	queue arn.Queue
	// prefix is what the ARNs of queues there begin with.
	prefix string
	// dlq and target are the ARNs of the DLQ and of the run's to_queue. Either may be empty.
	dlq, target string
}

// newHome takes its place from the first of dlq and target that is an ARN. With none, nothing can be located.
func newHome(dlq, target string) home {
	place, err := arn.Parse(cmp.Or(dlq, target))
	if err != nil {
		place = arn.ParseResource(target).Queue
	}
	return home{dlq: dlq, target: target}.at(place)
}

func (h home) at(place arn.Queue) home {
	h.queue, h.prefix = place, arn.Queue{}.Within(place).String()
	return h
}

// locateAny is locate for what may also be a function, a topic or a bus. A message's own word is never enough for those.
func (h home) locateAny(ref string) (string, *cause.Fault) {
	switch r := arn.ParseResource(ref); {
	case r.Kind == "" || endpoint.CheckAddress(ref) != nil:
		return h.locate(ref)
	case ref != h.target && !r.Beside(h.queue):
		return "", &cause.Fault{Cause: cause.OriginForeign, Detail: "its target is in another account or region; name it with --to"}
	default:
		return ref, nil
	}
}

// locate turns what a message or a transform gives as a destination into an
// ARN. That text is untrusted: it names a queue beside the run's own, or none.
// Of a URL only the account, region and name count, so its host is never called.
func (h home) locate(ref string) (string, *cause.Fault) {
	fault := func(c cause.Cause, detail string) (string, *cause.Fault) {
		return "", &cause.Fault{Cause: c, Detail: detail + "; name a queue with --to"}
	}
	if ref == "" {
		return fault(cause.NoOrigin, "nothing says where the message came from")
	}
	named, err := arn.Parse(ref)
	if err != nil && strings.Contains(ref, "://") {
		return fault(cause.OriginForeign, "the message's origin is a URL, and not that of an SQS queue")
	} else if err != nil {
		return fault(cause.OriginNotAQueue, "the message's origin is not an SQS queue")
	}
	named = named.Within(h.queue)
	switch located := named.String(); {
	case located == h.target:
		return located, nil
	case h.queue.Account == "":
		return fault(cause.NoOrigin, "nothing says in which account and region the message's origin is")
	case !named.Beside(h.queue):
		return fault(cause.OriginForeign, "the message's origin is in another account or region")
	case located == h.dlq:
		return fault(cause.OriginIsDLQ, "the message's origin is the DLQ itself")
	default:
		return located, nil
	}
}

// shortName is the bare name of a queue beside the run's own. Any other
// reference stays whole, since its bare name would mean another queue.
func (h home) shortName(ref string) string {
	if arn.IsURL(ref) {
		if located, fault := h.locate(ref); fault == nil {
			ref = located
		}
	}
	return strings.TrimPrefix(ref, h.prefix)
}
