package service

import (
	"context"
	"fmt"

	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/spelling"
	"github.com/redrive-sqs/redrive/transport/sqs"
)

// suggestSource adds to notFound the source of a run that is spelt nearly as ref is.
func (rs Runs) suggestSource(ctx context.Context, ref string, notFound error) error {
	const mostRuns = 200
	runs, _ := rs.listed(ctx, mostRuns) // The error is good without a suggestion.
	var sources []string
	for _, run := range runs {
		sources = append(sources, run.Status.Source)
	}
	return withSuggestion(notFound, ref, sources)
}

// suggestQueue adds to notFound a queue that is spelt nearly as ref is, if these credentials may list the queues.
func (q queues) suggestQueue(ctx context.Context, ref string, notFound error) error {
	if name, err := arn.Parse(ref); err != nil || name.Name != ref {
		return notFound // A URL or an ARN may lead to a place whose queues the list does not have.
	}
	all, _ := lookUp(ctx, q, optionalLookUpTimeout, func(ctx context.Context, via *sqs.Transport) ([]string, error) { return via.List(ctx, "") })
	return withSuggestion(notFound, ref, all)
}

func withSuggestion(notFound error, ref string, queues []string) error {
	names := make([]string, len(queues))
	for i, queue := range queues {
		names[i] = arn.Name(queue)
	}
	if closest := spelling.Closest(arn.Name(ref), names); closest != "" {
		return fmt.Errorf("%w\ndid you mean %s?", notFound, closest)
	}
	return notFound
}
