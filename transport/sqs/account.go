package sqs

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/redrive-sqs/redrive/transport"
)

// accountTimeout is short because the answer only improves an error's text.
const accountTimeout = 2 * time.Second

// missingQueue is the error of a look-up that found nothing. It names both
// causes, since SQS may answer a denied look-up as if the queue were missing.
func (t *Transport) missingQueue(ctx context.Context, r request) *failure {
	if r.account == "" {
		r.account = t.ownAccount(ctx, r.region)
	}
	return r.fail(transport.ErrNotFound, r.place()+"; it is missing there, or these credentials are denied sqs:GetQueueUrl on it")
}

// place says where a request looked for its queue.
func (r request) place() string {
	return "asked region " + cmp.Or(r.region, "unknown") + ", account " + cmp.Or(r.account, "of these credentials")
}

func (t *Transport) ownAccount(ctx context.Context, region string) string {
	t.accountOnce.Do(func() { t.account = t.askAccount(ctx, region) })
	return t.account
}

// askAccount returns the account of the credentials, or "" if STS does not say. It needs no right.
func (t *Transport) askAccount(ctx context.Context, region string) string {
	client := sts.NewFromConfig(t.config, func(o *sts.Options) { o.Region = region })
	if t.client(region).custom && client.Options().BaseEndpoint == nil {
		return "" // The credentials may be an emulator's, and are not for AWS.
	}
	ctx, cancel := context.WithTimeout(ctx, accountTimeout)
	defer cancel()
	identity, err := client.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return ""
	}
	return aws.ToString(identity.Account)
}
