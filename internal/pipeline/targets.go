package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
	"github.com/redrive-sqs/redrive/transport"
)

// maxTargets bounds the cache against a DLQ in which every message names another queue.
const maxTargets = 10_000

// target is a queue to send to, or why nothing can go there.
type target struct {
	queue transport.Queue
	fault *cause.Fault
}

type targetCache struct {
	mu    sync.Mutex
	known map[string]target
}

func (c *targetCache) get(ref string) (target, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, ok := c.known[ref]
	return t, ok
}

func (c *targetCache) put(ref string, t target) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil || len(c.known) >= maxTargets {
		c.known = map[string]target{}
	}
	c.known[ref] = t
}

// bar records that a queue has turned out to be closed to us.
func (c *targetCache) bar(queue transport.Queue, err error) *cause.Fault {
	fault := originFault(queue.Name, err)
	c.put(queue.ARN, target{fault: fault})
	return fault
}

func originFault(name string, err error) *cause.Fault {
	if errors.Is(err, transport.ErrNotFound) {
		return &cause.Fault{Cause: cause.OriginMissing, Detail: fmt.Sprintf("the queue %s does not exist; create it, or use --to", name)}
	}
	return &cause.Fault{Cause: cause.OriginDenied, Detail: err.Error()}
}

// locate turns what a message or a transform gives as a destination into an
// ARN. That text is untrusted: it names a queue beside the run's own, or none.
// Of a URL only the account, region and name count, so its host is never called.
func (s *session) locate(ref string) (string, *cause.Fault) {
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
	named = named.Within(s.home)
	switch located := named.String(); {
	case located == s.run.Spec.Target.ARN:
		return located, nil
	case !named.Beside(s.home):
		return fault(cause.OriginForeign, "the message's origin is in another account or region")
	case located == s.run.Spec.Source.ARN:
		return fault(cause.OriginIsDLQ, "the message's origin is the DLQ itself")
	default:
		return located, nil
	}
}

// shortName is the bare name of a queue beside the run's own. Any other
// reference stays whole, since its bare name would mean another queue.
func (s *session) shortName(ref string) string {
	if arn.IsURL(ref) {
		if located, fault := s.locate(ref); fault == nil {
			ref = located
		}
	}
	return strings.TrimPrefix(ref, s.homePrefix)
}

// target describes the queue with the given ARN, once for the session.
func (s *session) target(ctx context.Context, priority int, queueARN string) (target, error) {
	if known, ok := s.targets.get(queueARN); ok {
		return known, nil
	}
	var t target
	var err error
	switch spec := s.run.Spec; queueARN {
	case spec.Source.ARN:
		t.queue = spec.Source
	case spec.Target.ARN:
		if t.queue, err = spec.Target, s.engine.Allow.CheckName(spec.Target.Name); err != nil {
			return t, waitf("a worker cannot serve this run: %w", err)
		}
	default:
		if t.queue, err = s.describe(ctx, priority, queueARN); final(err) {
			t.fault = originFault(arn.Name(queueARN), err)
		} else if err != nil {
			return t, err
		}
	}
	s.targets.put(queueARN, t)
	return t, nil
}

// via is the transport that reaches a queue. The role for a target in another
// account is not used on the queues beside the DLQ.
func (s *session) via(queueARN string) transport.Transport {
	target := s.run.Spec.Target.ARN
	targetElsewhere := target != "" && !strings.HasPrefix(target, s.homePrefix)
	if queueARN == s.run.Spec.Source.ARN || (targetElsewhere && queueARN != target) {
		return s.source
	}
	return s.sink
}

func (s *session) describe(ctx context.Context, priority int, queueARN string) (queue transport.Queue, err error) {
	err = retry(ctx, stepPatience, func() error {
		return s.request(ctx, priority, "describe", func(ctx context.Context) (err error) {
			queue, err = s.engine.Allow.Describe(ctx, s.via(queueARN), queueARN)
			return err
		})
	})
	return queue, err
}
