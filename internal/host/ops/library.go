package ops

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
)

// RegisterOn adds Redrive's own metrics to another program's registry, which has its own of Go and the process.
func (o *Ops) RegisterOn(registry prometheus.Registerer) error {
	if err := errors.Join(registry.Register(o.requests), registry.Register(o.latency)); err != nil {
		return err
	}
	return registry.Register(o.series) // It comes last, since the registry cannot tell that it is there already.
}

// Interceptor collects the activities' metrics on a worker whose client has another handler, or none.
func (o *Ops) Interceptor() interceptor.WorkerInterceptor {
	return &collecting{handler: o.MetricsHandler()}
}

type collecting struct {
	interceptor.WorkerInterceptorBase
	handler client.MetricsHandler
}

func (c *collecting) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &collectingInbound{interceptor.ActivityInboundInterceptorBase{Next: next}, c.handler}
}

type collectingInbound struct {
	interceptor.ActivityInboundInterceptorBase
	handler client.MetricsHandler
}

func (c *collectingInbound) Init(next interceptor.ActivityOutboundInterceptor) error {
	return c.Next.Init(&collectingOutbound{interceptor.ActivityOutboundInterceptorBase{Next: next}, c.handler})
}

type collectingOutbound struct {
	interceptor.ActivityOutboundInterceptorBase
	handler client.MetricsHandler
}

func (c *collectingOutbound) GetMetricsHandler(context.Context) client.MetricsHandler {
	return c.handler
}
