package session

import (
	"context"

	"github.com/redrive-sqs/redrive/internal/endpoint/allow"
	"github.com/redrive-sqs/redrive/internal/pipeline"
)

// Sources lists the ARNs of the queues whose redrive policy names a DLQ, which must be Known.
func (s *Session) Sources(ctx context.Context, dlq Queue) ([]string, error) {
	via, err := s.transport()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, glancePatience)
	defer cancel()
	return via.Sources(ctx, dlq.Queue)
}

// Examine says what a sweep would make of the queues that [Session.Match] gave for its patterns.
func (s *Session) Examine(ctx context.Context, matched, patterns []string) ([]pipeline.Candidate, error) {
	via, err := s.transport()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpPatience)
	defer cancel()
	return pipeline.Examine(ctx, via, allow.List{}, matched, patterns)
}
