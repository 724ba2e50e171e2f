package ops

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// readyTimeout bounds a readiness check, so that a hung dependency reads as not ready.
const readyTimeout = 3 * time.Second

// Serve answers /healthz while the process lives, /readyz while ready returns
// nil, and /metrics. The text of ready's error is served, so it must hold no
// secret. stop returns once the address is free, and may be repeated.
func (o *Ops) Serve(address string, ready func(context.Context) error) (stop func(), boundAddress string, err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("serve health and metrics: %w; give a free HOST:PORT, such as 127.0.0.1:9090", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(o.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	mux.Handle("GET /healthz", probe(func(context.Context) error { return nil }))
	mux.Handle("GET /readyz", probe(ready))

	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_ = server.Serve(listener) // Whatever ends it early fails the health check.
	}()
	return func() {
		_ = server.Close()
		<-stopped
	}, listener.Addr().String(), nil
}

func probe(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
		defer cancel()
		if err := check(ctx); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}
