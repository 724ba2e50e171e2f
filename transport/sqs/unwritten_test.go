package sqs_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/transport"
	"github.com/redrive-sqs/redrive/transport/sqs"
)

// dialThrough gives cfg a client whose every new connection passes through edit.
func dialThrough(cfg aws.Config, edit func(net.Conn) net.Conn) *sqs.Transport {
	cfg.HTTPClient = awshttp.NewBuildableClient().WithTransportOptions(func(pool *http.Transport) {
		pool.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return edit(conn), nil
		}
	})
	return sqs.FromConfig(cfg)
}

// cutConn breaks after it has written room bytes.
type cutConn struct {
	net.Conn
	room int
}

func (c *cutConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data[:min(len(data), c.room)])
	c.room -= n
	if n < len(data) {
		err = io.ErrClosedPipe
	}
	return n, err
}

func TestASendOnAConnectionThatBrokeBeforeItWasWrittenIsDefinite(t *testing.T) {
	for _, room := range []int{0, 20} {
		r := newTestServer(t, standin.Settings{})
		queues := dialThrough(r.server.AWSConfig(), func(conn net.Conn) net.Conn { return &cutConn{conn, room} })
		_, err := queues.Publish(t.Context(), r.queue, two)
		assert.ErrorIs(t, err, transport.ErrUnavailable)
		assert.Zero(t, r.server.Stats().Total)
	}
}

func TestASendWhoseTLSHandshakeFailsIsDefinite(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	// The stand-in speaks no TLS.
	_, err := sqs.FromConfig(configFor(strings.Replace(r.server.URL(), "http:", "https:", 1))).Publish(t.Context(), r.queue, two)
	assert.ErrorIs(t, err, transport.ErrUnavailable)
	assert.ErrorContains(t, err, "not sent: ")
}

func TestASendCancelledWhileConnectingIsDefinite(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	ctx, cancel := context.WithCancel(t.Context())
	returned := make(chan struct{})
	defer close(returned)
	queues := dialThrough(r.server.AWSConfig(), func(conn net.Conn) net.Conn {
		cancel()
		<-returned
		return conn
	})
	_, err := queues.Publish(ctx, r.queue, two)
	assert.ErrorIs(t, err, transport.ErrUnavailable)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestASendLostAfterItWasWrittenOverTLSIsInDoubt(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	cfg := configFor(server.URL)
	cfg.HTTPClient = awshttp.NewBuildableClient().WithTransportOptions(func(pool *http.Transport) {
		pool.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	})
	_, err := sqs.FromConfig(cfg).Publish(t.Context(), r.queue, two)
	assert.EqualError(t, err, "send to orders: the connection was lost before a reply")
	assert.False(t, transport.Definite(err))
}

// untracedClient fails, and does not say how far it got.
type untracedClient struct{}

func (untracedClient) Do(*http.Request) (*http.Response, error) { return nil, io.ErrUnexpectedEOF }

func TestAFailureOfAClientThatReportsNothingIsInDoubt(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	cfg := r.server.AWSConfig()
	cfg.HTTPClient = untracedClient{}
	_, err := sqs.FromConfig(cfg).Publish(t.Context(), r.queue, two)
	require.Error(t, err)
	assert.False(t, transport.Definite(err))
}
