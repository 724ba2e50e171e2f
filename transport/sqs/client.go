package sqs

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
)

const (
	// replyTimeout bounds a request, on top of a poll's wait.
	replyTimeout = 20 * time.Second
	// dialTimeout is shorter, so that an unreachable host is a definite failure.
	dialTimeout = 5 * time.Second
	// idleTimeout is short because a send on a connection that the server has
	// just closed is in doubt.
	idleTimeout = 15 * time.Second
	poolSize    = 1024
)

func (r request) timeout() time.Duration { return replyTimeout + time.Duration(r.wait)*time.Second }

// client is the SDK's client for one region.
type client struct {
	*awssqs.Client
	// custom means that the endpoint was configured, and so may not be AWS.
	custom bool
}

// client returns the client for region, or for the default one. It returns nil
// when there is neither.
func (t *Transport) client(region string) *client {
	region = cmp.Or(region, t.config.Region)
	if region == "" {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.clients[region]
	if c == nil {
		c = &client{}
		c.Client = awssqs.NewFromConfig(t.config, func(o *awssqs.Options) {
			o.Region = region
			// The SDK's check throws away the whole reply to a batch that was accepted.
			o.DisableMessageChecksumValidation = true
			o.Protocol = protocol{o.Protocol}
			o.APIOptions = append(slices.Clip(o.APIOptions), trim)
			c.custom = o.BaseEndpoint != nil
		})
		t.clients[region] = c
	}
	return c
}

// pooled replaces the SDK's HTTP client, which keeps ten idle connections,
// while keeping its proxy and certificate settings.
func pooled(configured aws.HTTPClient) aws.HTTPClient {
	switch configured.(type) {
	case nil:
		configured = awshttp.NewBuildableClient()
	case once:
		return configured
	}
	buildable, ok := configured.(*awshttp.BuildableClient)
	if !ok {
		return once{configured.Do}
	}
	pool := buildable.GetTransport()
	pool.MaxIdleConns, pool.MaxIdleConnsPerHost, pool.IdleConnTimeout = 0, poolSize, idleTimeout
	// A full batch of small messages then takes one system call each way.
	pool.ReadBufferSize, pool.WriteBufferSize = 16<<10, 16<<10
	dial := pool.DialContext
	if dial == nil {
		dial = buildable.GetDialer().DialContext
	}
	pool.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &countingConn{Conn: conn}, nil
	}
	return once{pool.RoundTrip}
}

// once sends a request at most once. On our own pool it follows no redirect.
type once struct {
	send func(*http.Request) (*http.Response, error)
}

func (o once) Do(r *http.Request) (*http.Response, error) {
	// net/http repeats a request only if it can get the body again.
	r.GetBody = nil
	// The SDK closes its body as soon as a reply begins. If net/http is still
	// checking for the body's end, it takes that for a failed write and cuts the
	// reply off. A copy avoids that, and goes out in one write with the headers.
	if r.Body != nil && r.ContentLength > 0 {
		body := make([]byte, r.ContentLength)
		if _, err := io.ReadFull(r.Body, body); err != nil {
			return nil, err
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	return sendTracked(r, o.send)
}
