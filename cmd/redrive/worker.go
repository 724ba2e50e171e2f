package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/redrive-sqs/redrive/internal/endpoint/allow"
	"github.com/redrive-sqs/redrive/internal/host"
	"github.com/redrive-sqs/redrive/internal/host/ops"
)

// service is a process that works for others until it is stopped.
type service struct {
	allowQueues, allowRoles []string
	listen                  string
}

func (s *service) flags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&s.allowQueues, "allow-queue", nil, "read and write only the queues that match this `pattern` (repeatable; default all)")
	flags.StringArrayVar(&s.allowRoles, "allow-role", nil, "let runs assume the roles that match this `pattern` (repeatable; default none)")
	flags.StringVar(&s.listen, "listen", "", "serve /healthz, /readyz and /metrics at this `host:port`")
}

func (a *app) workerCommand() *cobra.Command {
	var s service
	command := &cobra.Command{
		Use:   "worker",
		Short: "Do the work of runs on a Temporal cluster",
		Long: `Do the work of the runs on the configured Temporal cluster. Whoever can start a
workflow there borrows this process's AWS rights, within --allow-queue and --allow-role.

Workers that share a PostgreSQL --journal share each run. On SIGTERM a worker settles
its messages, which causes no duplicate, and exits 0. It logs JSON to standard error.`,
		Example: `  TEMPORAL_ADDRESS=temporal:7233 redrive worker --allow-queue 'orders*' --listen 127.0.0.1:9090`,
		Args:    takes(),
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if a.session.Embedded() {
				return usagef("a worker needs a Temporal cluster; set TEMPORAL_ADDRESS or a profile, or run `redrive serve`, which has its own server")
			}
			return a.work(ctx, s, func(ctx context.Context, _ host.Config, ready func(...slog.Attr)) error {
				ready()
				<-ctx.Done()
				return nil
			})
		}),
	}
	s.flags(command)
	return command
}

// work serves the main task queue while body runs. body calls ready once, and
// returns when its context ends.
func (a *app) work(ctx context.Context, s service, body func(context.Context, host.Config, func(...slog.Attr)) error) (err error) {
	config, metrics := host.Config{TaskQueue: a.session.TaskQueue}, ops.New()
	if config.Allow, err = allow.New(s.allowQueues, s.allowRoles); err != nil {
		return usage(err)
	}
	logger := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	a.session.Logger, a.session.Metrics, config.Observe = logger, metrics.MetricsHandler(), metrics.Observe
	if err := a.session.ConnectToWork(ctx); err != nil {
		return err
	}
	j, err := a.session.Journal(ctx)
	if err != nil {
		return err
	}
	facts := []slog.Attr{slog.String("journal_id", j.ID()), slog.String("task_queue", config.TaskQueue)}
	if s.listen != "" {
		stop, address, err := metrics.Serve(s.listen, func(ctx context.Context) error {
			if _, err := a.session.Temporal.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
				return fmt.Errorf("reach Temporal: %w", err)
			}
			return j.Ping(ctx)
		})
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		defer stop()
		facts = append(facts, slog.String("listen", address))
	}

	working, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	mainHost := config
	mainHost.Housekeeping, mainHost.Temporal.OnFatalError = true, fail
	h, err := a.session.Host(ctx, mainHost)
	if err != nil {
		return err
	}
	// The host stops beside the body, so that both stop sending at once.
	context.AfterFunc(working, func() { _ = h.Stop() }) // The call below gets the same result.
	err = body(working, config, func(more ...slog.Attr) { logger.LogAttrs(ctx, slog.LevelInfo, "Ready.", append(facts, more...)...) })
	if ctx.Err() == nil {
		err = errors.Join(err, context.Cause(working))
	}
	if err := h.Stop(); err != nil {
		logger.Warn("Some pages were not settled; their messages show again within one lease.", "error", err)
	}
	logger.Info("Stopped.")
	return err
}
