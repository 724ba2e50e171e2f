package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive/internal/embedded/webui"
	"github.com/redrive-sqs/redrive/internal/host"
)

func (a *app) serveCommand() *cobra.Command {
	var s service
	var uiAddress string
	var allUsers bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run a Temporal server, a worker and the Web UI on this machine",
		Long: `Run the embedded Temporal server, a worker and Temporal's Web UI, all on loopback.
While it runs, schedules fire, --detach works, and every run that has no process of
its own goes on here, under this process's AWS rights.

On Linux only the state folder's owner and root can connect. On other systems every
user of the machine can.

Ctrl-C settles the messages in flight and exits 0. It logs JSON to standard error.`,
		Example: `  redrive serve
  redrive serve --ui-address 127.0.0.1:8080 --allow-queue 'orders*'`,
		Args: takes(),
		RunE: a.action(func(ctx context.Context, _ []string) error { return a.serve(ctx, s, uiAddress, allUsers) }),
	}
	s.flags(command)
	command.Flags().StringVar(&uiAddress, "ui-address", "127.0.0.1:8233", "serve the Web UI at this loopback `host:port`; port 0 picks a free one")
	command.Flags().BoolVar(&allUsers, "allow-all-users", false, "let every user of this machine use the server and the Web UI, and so this process's AWS rights")
	return command
}

func (a *app) serve(ctx context.Context, s service, uiAddress string, allUsers bool) error {
	if !a.session.Embedded() {
		return usagef("serve runs a Temporal server of its own, and a cluster is configured; run `redrive worker`, or unset TEMPORAL_ADDRESS and the profile")
	}
	post := a.session.Post(a.session.TaskQueue)
	defer a.leave(post)
	if taken, err := post.Take(ctx); err != nil {
		return err
	} else if !taken {
		return fmt.Errorf("`redrive serve` is already running on %s; use that one, or give another --state-dir", a.session.StateDir)
	}
	return a.work(ctx, s, func(ctx context.Context, config host.Config, ready func(...slog.Attr)) error {
		server := a.session.Server
		if allUsers {
			if err := server.AllowAllUsers(ctx); err != nil {
				return fmt.Errorf("--allow-all-users: %w", err)
			}
		}
		ui, err := webui.Start(server.Address(), uiAddress, server.CheckUser, server.DialOptions()...)
		if err != nil {
			return fmt.Errorf("--ui-address: %w", err)
		}
		ready(slog.String("temporal_address", server.Address()), slog.String("ui", ui.URL()))
		a.console.Printf("Temporal is at %s, and its Web UI at %s", server.Address(), ui.URL())
		a.session.Adopt(ctx, config)
		return ui.Close()
	})
}
