package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/pipeline"
	"github.com/redrive-sqs/redrive/transport"
	"github.com/redrive-sqs/redrive/transport/sqs"
)

const (
	lookUpPatience = 20 * time.Second
	// glancePatience is for a look-up that a cluster's worker can do instead.
	// Where there are no credentials, the SDK spends seconds searching for them.
	glancePatience = 4 * time.Second
)

// Queue is a queue that a command names.
type Queue struct {
	// Ref is its ARN if it is Known, and otherwise what was typed.
	Ref string
	// Known is false when this machine could not look it up, and a worker will.
	Known bool
	transport.Queue
}

// Resolve looks up the queue that an option names, as the role if there is one.
// With a cluster only the workers need credentials, so the one error is then a
// queue that is known not to exist, or a name whose place a worker would get wrong.
func (s *Session) Resolve(ctx context.Context, option, ref, role string) (Queue, error) {
	patience := lookUpPatience
	if !s.Embedded() {
		patience = glancePatience
	}
	found, err := s.describe(ctx, ref, role, patience)
	switch {
	case err == nil:
		return Queue{Ref: found.ARN, Known: true, Queue: found}, nil
	case errors.Is(err, transport.ErrNotFound):
		return Queue{}, fmt.Errorf("%s: %w; check the name, the region and the account", option, err)
	case !s.Embedded() && s.flagsPlace(ref):
		return Queue{}, fmt.Errorf("%s: %w; a worker would look the name up without --region and --profile, so give the queue's URL or ARN", option, err)
	case !s.Embedded():
		return Queue{Ref: ref}, ctx.Err()
	case errors.Is(err, transport.ErrDenied):
		return Queue{}, fmt.Errorf("%s: %w; check the rights of these credentials (docs/iam.md)", option, err)
	case errors.Is(err, transport.ErrUnavailable):
		return Queue{}, fmt.Errorf("%s: %w; check the network and AWS_ENDPOINT_URL", option, err)
	default:
		return Queue{}, fmt.Errorf("%s: %w", option, err)
	}
}

// flagsPlace reports whether --region or --profile decides which queue ref names.
func (s *Session) flagsPlace(ref string) bool {
	name, err := arn.Parse(ref)
	return err == nil && name.Region == "" && (s.AWS.Region != "" || s.AWS.Profile != "")
}

func (s *Session) describe(ctx context.Context, ref, role string, patience time.Duration) (transport.Queue, error) {
	const tries, between = 4, 250 * time.Millisecond
	// This may wait for an MFA code, so it comes before the timeout.
	own, err := s.transport()
	if err != nil {
		return transport.Queue{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for try := 1; ; try++ {
		queue, err := describeOnce(ctx, own, ref, role)
		transient := err != nil && (errors.Is(err, transport.ErrUnavailable) || !transport.Definite(err))
		if !transient || try == tries || !Sleep(ctx, between) {
			return queue, err
		}
	}
}

func describeOnce(ctx context.Context, own *sqs.Transport, ref, role string) (transport.Queue, error) {
	if role == "" {
		return own.Describe(ctx, ref)
	}
	via, err := own.AssumeRole(ctx, role)
	if err != nil {
		return transport.Queue{}, err
	}
	return via.Describe(ctx, ref)
}

// Match lists the ARNs of the queues that a sweep would visit today.
func (s *Session) Match(ctx context.Context, patterns, exclude []string) ([]string, error) {
	via, err := s.transport()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpPatience)
	defer cancel()
	return pipeline.Match(ctx, via, patterns, exclude)
}

// Sleep reports whether it ran its course.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
