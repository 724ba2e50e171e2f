package endpoint

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/awscall"
	"github.com/redrive-sqs/redrive/transport"
)

// service is a resource on AWS, and the session that reaches it.
type service struct {
	session  awscall.Session
	resource arn.Resource
	address  string
}

func is(kind arn.Kind) func(address string) bool {
	return func(address string) bool { return arn.ParseResource(address).Kind == kind }
}

// session fails for a transport that is not on AWS.
func (a Access) session() (awscall.Session, error) {
	if provider, ok := a.Transport.(awscall.Provider); ok {
		return provider.AWSSession(), nil
	}
	return nil, fmt.Errorf("%w: this worker's transport reaches only queues", transport.ErrRejected)
}

// OwnPlace is the account and region of the access itself. Its Account is empty if that is not known.
func (a Access) OwnPlace(ctx context.Context) arn.Queue {
	session, err := a.session()
	if err != nil {
		return arn.Queue{}
	}
	region := session.Config().Region
	return arn.Queue{Partition: arn.PartitionOf(region), Region: region, Account: session.Account(ctx)}
}

// sinkService is the service of a sink that is allowed.
func (a Access) sinkService(ctx context.Context, address string) (service, error) {
	session, err := a.session()
	if err != nil {
		return service{}, err
	}
	return service{session, arn.ParseResource(address), address}, a.Allow.CheckResource(address, func() arn.Queue { return a.OwnPlace(ctx) })
}

// config is for a client in the resource's region.
func (s service) config() aws.Config {
	config := s.session.Config()
	config.Region = s.resource.Region
	return config
}

// checkEndpoint keeps an emulator's credentials, and its messages, away from AWS.
func (s service) checkEndpoint(endpoint *string) error {
	if endpoint == nil && s.session.Emulated() {
		return fmt.Errorf("%w: SQS has an endpoint of its own and this service has none; set AWS_ENDPOINT_URL", transport.ErrRejected)
	}
	return nil
}

func (s service) request(verb string) awscall.Request {
	return awscall.Request{Verb: verb, Subject: arn.Label(s.address), Region: s.resource.Region, Account: s.resource.Account}
}

// sending names a request that holds messages.
func (s service) sending(verb string) awscall.Request {
	r := s.request(verb)
	r.Secret = true
	return r
}

func (s service) target() Target { return Target{Address: s.address, Name: arn.Label(s.address)} }

// call makes one request with a method of an SDK client.
func call[In, Out, Options any](ctx context.Context, s service, r awscall.Request,
	method func(context.Context, *In, ...func(*Options)) (*Out, error), in *In, options ...func(*Options),
) (out *Out, err error) {
	err = s.session.Do(ctx, r, func(ctx context.Context) (err error) {
		out, err = method(ctx, in, options...)
		return err
	})
	return out, err
}

// optional forgives a look-up that is not permitted, where a send would itself tell of a missing sink.
func optional(err error) error {
	if Final(err) && !errors.Is(err, transport.ErrNotFound) {
		return nil
	}
	return err
}

// errNoAnswer is the result of an entry that a reply does not mention.
var errNoAnswer = errors.New("the reply says nothing of the message")
