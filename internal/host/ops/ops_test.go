package ops_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/host/ops"
	"github.com/redrive-sqs/redrive/transport"
)

func serve(t *testing.T, o *ops.Ops, ready func(context.Context) error) (get func(path string) (int, string)) {
	t.Helper()
	stop, address, err := o.Serve("127.0.0.1:0", ready)
	require.NoError(t, err)
	t.Cleanup(stop)
	return func(path string) (int, string) {
		response, err := http.Get("http://" + address + path)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.StatusCode, string(body)
	}
}

func scrape(t *testing.T, o *ops.Ops) string {
	t.Helper()
	status, text := serve(t, o, nil)("/metrics")
	require.Equal(t, http.StatusOK, status)
	return text
}

func TestOurCountersBeginAtZeroAndAddUpAcrossTaskQueues(t *testing.T) {
	o := ops.New()
	for _, queue := range []string{"a", "b"} {
		o.MetricsHandler().WithTags(map[string]string{"task_queue": queue}).
			WithTags(map[string]string{"outcome": "redriven"}).Counter("redrive_messages").Inc(4)
	}
	assert.Subset(t, strings.Split(scrape(t, o), "\n"), []string{
		`redrive_messages_total{outcome="redriven"} 8`,
		`redrive_messages_total{outcome="failed"} 0`,
		`redrive_uncertain_sends_total 0`,
	})
}

func TestOneSDKMetricMayHaveDifferentLabels(t *testing.T) {
	o := ops.New()
	root := o.MetricsHandler().WithTags(map[string]string{"namespace": "default"})
	root.Counter("temporal_request").Inc(1)
	root.WithTags(map[string]string{"operation": "Poll"}).Counter("temporal_request").Inc(2)
	root.Gauge("temporal_num_pollers").Update(3)
	root.Timer("temporal_request_latency").Record(1500 * time.Millisecond)
	assert.Subset(t, strings.Split(scrape(t, o), "\n"), []string{
		`temporal_request_total{namespace="default"} 1`,
		`temporal_request_total{namespace="default",operation="Poll"} 2`,
		`temporal_num_pollers{namespace="default"} 3`,
		`temporal_request_latency_seconds_sum{namespace="default"} 1.5`,
	})
}

func TestTaskQueuesDoNotGrowTheSeriesForever(t *testing.T) {
	o := ops.New()
	for i := range 100 {
		o.MetricsHandler().WithTags(map[string]string{"task_queue": strconv.Itoa(i)}).Counter("temporal_worker_start").Inc(1)
	}
	text := scrape(t, o)
	assert.Equal(t, 17, strings.Count(text, "temporal_worker_start_total{"))
	assert.Contains(t, text, `temporal_worker_start_total{task_queue="other"} 84`)
}

func TestBrokerRequestsAreCountedByResult(t *testing.T) {
	o := ops.New()
	for _, err := range []error{nil, nil, fmt.Errorf("send: %w", transport.ErrDenied), io.ErrUnexpectedEOF} {
		o.Observe("publish", 250*time.Millisecond, err)
	}
	assert.Subset(t, strings.Split(scrape(t, o), "\n"), []string{
		`redrive_broker_requests_total{operation="publish",result="ok"} 2`,
		`redrive_broker_requests_total{operation="publish",result="denied"} 1`,
		`redrive_broker_requests_total{operation="publish",result="unknown"} 1`,
		`redrive_broker_request_duration_seconds_sum{operation="publish"} 1`,
	})
}

func TestReadinessFollowsItsCheckAndHealthDoesNot(t *testing.T) {
	var up atomic.Bool
	get := serve(t, ops.New(), func(context.Context) error {
		if !up.Load() {
			return errors.New("the journal is unreachable")
		}
		return nil
	})
	status, body := get("/readyz")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Equal(t, "the journal is unreachable\n", body)
	status, _ = get("/healthz")
	assert.Equal(t, http.StatusOK, status)

	up.Store(true)
	status, _ = get("/readyz")
	assert.Equal(t, http.StatusOK, status)
}

func TestAnAddressIsHeldUntilStop(t *testing.T) {
	stop, address, err := ops.New().Serve("127.0.0.1:0", nil)
	require.NoError(t, err)
	_, _, err = ops.New().Serve(address, nil)
	require.ErrorContains(t, err, address)

	stop()
	stop, _, err = ops.New().Serve(address, nil)
	require.NoError(t, err)
	stop()
}
