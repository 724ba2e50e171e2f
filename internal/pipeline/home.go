package pipeline

import (
	"cmp"
	"strings"

	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

// home is the account and region within which a message may name a queue: the
// DLQ's or, in a replay, the target's.
type home struct {
	queue arn.Queue
	// prefix is what the ARNs there begin with.
	prefix string
	// dlq and target are the ARNs of the run's source and of its to_queue. Either may be empty.
	dlq, target string
}

func newHome(dlq, target string) (home, error) {
	queue, err := arn.Parse(cmp.Or(dlq, target))
	if err != nil {
		return home{}, stopf("the transport gave a queue an ARN that is %w", err)
	}
	return home{queue: queue, prefix: arn.Queue{}.Within(queue).String(), dlq: dlq, target: target}, nil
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
