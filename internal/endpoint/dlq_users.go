package endpoint

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"golang.org/x/sync/errgroup"

	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/transport"
)

// DLQUsers maps the ARN of each DLQ to the functions, rules and topics that
// dead-letter into it. What may not be looked up is left out, and is in denied.
func (c *Configuration) DLQUsers(ctx context.Context) (users map[string][]string, denied []error) {
	users = map[string][]string{}
	var mu sync.Mutex
	add := func(dlq, user string) {
		mu.Lock()
		defer mu.Unlock()
		if label := arn.Label(user); dlq != "" && !slices.Contains(users[dlq], label) {
			users[dlq] = append(users[dlq], label)
		}
	}
	finders := []func(context.Context, func(dlq, user string)) error{c.functionUsers, c.streamUsers, c.ruleUsers, c.topicUsers}
	denied = make([]error, len(finders))
	var finding sync.WaitGroup
	for i, find := range finders {
		finding.Go(func() { denied[i] = find(ctx, add) })
	}
	finding.Wait()
	return users, slices.DeleteFunc(denied, func(err error) bool { return err == nil })
}

// forEach makes a few calls at a time, and stops at the first error other than that of a resource that has just gone.
func forEach[T any](ctx context.Context, all []T, do func(context.Context, int, T) error) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(8)
	for i, one := range all {
		calls.Go(func() error {
			if err := do(ctx, i, one); !errors.Is(err, transport.ErrNotFound) {
				return err
			}
			return nil
		})
	}
	return calls.Wait()
}

func (c *Configuration) functionUsers(ctx context.Context, add func(dlq, user string)) error {
	byDLQ, err := c.Functions(ctx)
	if err != nil {
		return err
	}
	var all []string
	for dlq, functions := range byDLQ {
		all = append(all, functions...)
		for _, function := range functions {
			add(dlq, function)
		}
	}
	all = slices.DeleteFunc(all, func(function string) bool { return arn.ParseResource(function).Qualifier != "" })
	return forEach(ctx, all, func(ctx context.Context, _ int, function string) error {
		destinations, err := c.FailureDestinations(ctx, arn.ParseResource(function).Name)
		for _, dlq := range destinations {
			add(dlq, function)
		}
		return err
	})
}

func (c *Configuration) streamUsers(ctx context.Context, add func(dlq, user string)) error {
	in := &lambda.ListEventSourceMappingsInput{}
	return readPages(ctx, c, "lambda:ListEventSourceMappings", c.lambda.Options().BaseEndpoint, c.lambda.ListEventSourceMappings, in,
		func(out *lambda.ListEventSourceMappingsOutput) bool {
			for _, mapping := range out.EventSourceMappings {
				if to := mapping.DestinationConfig; to != nil && to.OnFailure != nil {
					add(aws.ToString(to.OnFailure.Destination), aws.ToString(mapping.FunctionArn))
				}
			}
			return next(&in.Marker, out.NextMarker)
		})
}

func (c *Configuration) ruleUsers(ctx context.Context, add func(dlq, user string)) error {
	endpoint := c.events.Options().BaseEndpoint
	var buses, rules []string
	listBuses := &eventbridge.ListEventBusesInput{}
	err := readPages(ctx, c, "events:ListEventBuses", endpoint, c.events.ListEventBuses, listBuses, func(out *eventbridge.ListEventBusesOutput) bool {
		for _, bus := range out.EventBuses {
			buses = append(buses, aws.ToString(bus.Name))
		}
		return next(&listBuses.NextToken, out.NextToken)
	})
	for i := 0; i < len(buses) && err == nil; i++ {
		in := &eventbridge.ListRulesInput{EventBusName: &buses[i]}
		err = readPages(ctx, c, "events:ListRules", endpoint, c.events.ListRules, in, func(out *eventbridge.ListRulesOutput) bool {
			for _, rule := range out.Rules {
				rules = append(rules, aws.ToString(rule.Arn))
			}
			return next(&in.NextToken, out.NextToken)
		})
	}
	return cmp.Or(err, forEach(ctx, rules, func(ctx context.Context, _ int, rule string) error {
		targets, err := c.RuleTargets(ctx, arn.ParseResource(rule))
		for _, target := range targets {
			add(target.DLQ, rule)
		}
		return err
	}))
}

func (c *Configuration) topicUsers(ctx context.Context, add func(dlq, user string)) error {
	subscribers, err := c.Subscribers(ctx)
	for _, subscriber := range subscribers {
		add(subscriber.DLQ, subscriber.Topic)
	}
	return err
}
