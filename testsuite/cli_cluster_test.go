package testsuite

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/proxy"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/testkit"
)

// controlARun takes a run on the worker's machine through every control, from this one.
func (c *cli) controlARun(worker *cli) {
	c.t.Helper()
	const total = 200
	q := worker.fill("orders", total)
	worker.start("worker").ready()
	is := func(state redrive.State) func(redrive.Progress) bool {
		return func(p redrive.Progress) bool { return p.State == state }
	}

	c.ok("start", "orders-dlq", "--rate", "0.5", "--detach")
	c.untilSent(q, 1)
	c.ok("pause", "orders-dlq")
	assert.Positive(c.t, c.untilStatus("orders-dlq", is(redrive.StatePaused)).Redriven)
	assert.Contains(c.t, c.run("start", "orders-dlq", "--rate", "7").exits(1).stderr, "rate is 0.5, not 7")
	assert.Contains(c.t, c.ok("list").stdout, "orders-dlq")
	c.ok("rate", "orders-dlq", "0")
	c.ok("resume", "orders-dlq")
	assert.Equal(c.t, total, c.untilStatus("orders-dlq", is(redrive.StateCompleted)).Redriven)
	assert.Zero(c.t, worker.allHome(q))

	other := worker.fill("emails", total)
	c.ok("start", other.dlq.ARN, "--rate", "0.5", "--detach")
	c.untilSent(other, 1)
	c.ok("cancel", "emails-dlq")
	cancelled := c.untilStatus("emails-dlq", is(redrive.StateCancelled))
	assert.Equal(c.t, total-cancelled.Redriven, other.dlq.Counts().Visible)
}

func TestCLIControlsARunWithNoAWSSettings(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	cluster := "TEMPORAL_ADDRESS=" + cliCluster(t)
	worker := newCLI(t).with(cluster)
	laptop := cliOn(t, worker.sqs).with(cluster, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_REGION=")

	laptop.controlARun(worker)

	assert.NoDirExists(t, laptop.stateDir)
}

func TestCLIUsesTheCodecServerOfItsProfile(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	codec := httptest.NewServer(converter.NewPayloadCodecHTTPHandler(zlibCodec()))
	t.Cleanup(codec.Close)
	plain := newCLI(t).with("TEMPORAL_ADDRESS=" + cliCluster(t))
	encoding := plain.with("TEMPORAL_CODEC_ENDPOINT=" + codec.URL)

	encoding.controlARun(encoding)

	id := strings.TrimSpace(encoding.ok("start", "emails-dlq", "--detach", "--rate", "0.5").stdout)
	assert.Contains(t, plain.ok("status", id).stdout, "payload codec")
}

// startKeyGate puts a gateway before a cluster which, like Temporal Cloud with an API key, lets through only
// the calls that have the key and name its namespace, and the one with which every client begins.
func startKeyGate(t *testing.T, cluster, namespace string, key *atomic.Value) (address string) {
	t.Helper()
	conn, err := grpc.NewClient(cluster, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	behind := workflowservice.NewWorkflowServiceClient(conn)
	_, err = behind.RegisterNamespace(t.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace: namespace, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	require.NoError(t, err)
	forward, err := proxy.NewWorkflowServiceProxyServer(proxy.WorkflowServiceProxyOptions{Client: behind})
	require.NoError(t, err)

	gate := grpc.NewServer(grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, pass grpc.UnaryHandler) (any, error) {
		_, greets := request.(*workflowservice.GetSystemInfoRequest)
		named, hasNamespace := request.(interface{ GetNamespace() string })
		hasKey := slices.Contains(metadata.ValueFromIncomingContext(ctx, "authorization"), "Bearer "+key.Load().(string))
		if hasKey && (greets || (hasNamespace && named.GetNamespace() == namespace)) {
			return pass(ctx, request)
		}
		return nil, status.Error(codes.PermissionDenied, "Request unauthorized.")
	}))
	workflowservice.RegisterWorkflowServiceServer(gate, forward)
	grpc_health_v1.RegisterHealthServer(gate, health.NewServer())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = gate.Serve(listener) }() // It ends with Stop.
	t.Cleanup(gate.Stop)
	return listener.Addr().String()
}

func TestCLIWorkerIsReadyWithTheKeyOfOneNamespace(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	const namespace = "payments.a1b2c"
	var key atomic.Value
	key.Store("dummy-key")
	c := newCLI(t).with("TEMPORAL_ADDRESS="+startKeyGate(t, cliCluster(t), namespace, &key),
		"TEMPORAL_NAMESPACE="+namespace, "TEMPORAL_API_KEY=dummy-key", "TEMPORAL_TLS=false")
	c.retry(func() bool { return c.run("list").code == 0 }) // The server takes a moment to know a new namespace.
	readyz := "http://" + c.start("worker", "--listen", "127.0.0.1:0").ready().Listen + "/readyz"
	answers := func(code int) func() bool {
		return func() bool {
			response, err := http.Get(readyz)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			return response.StatusCode == code
		}
	}

	c.retry(answers(http.StatusOK))
	q := c.fill("orders", 3)
	c.ok("start", "orders-dlq")
	assert.Zero(t, c.allHome(q))

	key.Store("its-successor")
	c.retry(answers(http.StatusServiceUnavailable))
}
