// Package ops gives a worker its health checks and Prometheus metrics.
package ops

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.temporal.io/sdk/client"

	"github.com/redrive-sqs/redrive/transport"
)

// latencyBuckets, in seconds, reach from a local call past a long poll.
var latencyBuckets = []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}

// Ops holds one process's metrics. It is safe for concurrent use.
type Ops struct {
	registry *prometheus.Registry
	series   *series
	requests *prometheus.CounterVec
	latency  *prometheus.HistogramVec
}

// New returns metrics that nothing serves until [Ops.Serve].
func New() *Ops {
	o := &Ops{
		registry: prometheus.NewRegistry(),
		series:   newSeries(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "redrive_broker_requests_total", Help: "Requests to the broker, by operation and result.",
		}, []string{"operation", "result"}),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "redrive_broker_request_duration_seconds", Help: "How long the broker took to answer, long polls included.",
			Buckets: latencyBuckets,
		}, []string{"operation"}),
	}
	o.registry.MustRegister(o.series, o.requests, o.latency,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	// An alert on an increase misses the first one unless the series began at zero.
	for _, outcome := range []string{"redriven", "skipped", "failed"} {
		o.MetricsHandler().WithTags(map[string]string{"outcome": outcome}).Counter(messagesMetric)
	}
	o.MetricsHandler().Counter(uncertainMetric)
	return o
}

// MetricsHandler is for a Temporal client's options. It takes the SDK's metrics and the activities' own.
func (o *Ops) MetricsHandler() client.MetricsHandler { return handler{series: o.series} }

// Observe records one request to the broker.
func (o *Ops) Observe(operation string, took time.Duration, err error) {
	o.requests.WithLabelValues(operation, resultOf(err)).Inc()
	o.latency.WithLabelValues(operation).Observe(took.Seconds())
}

var results = []struct {
	err  error
	name string
}{
	{nil, "ok"},
	{transport.ErrNotFound, "not_found"},
	{transport.ErrDenied, "denied"},
	{transport.ErrRejected, "rejected"},
	{transport.ErrStaleReceipt, "stale_receipt"},
	{transport.ErrCredentials, "credentials"},
	{transport.ErrUnavailable, "unavailable"},
	{transport.ErrInFlightLimit, "in_flight_limit"},
	{context.Canceled, "cancelled"},
}

func resultOf(err error) string {
	for _, result := range results {
		if errors.Is(err, result.err) {
			return result.name
		}
	}
	return "unknown"
}
