package pgserver

import (
	"context"
	"fmt"
)

// NewStandby starts a streaming copy of the server. The caller must Close it.
func (s *Server) NewStandby(ctx context.Context) (*Server, error) {
	return newServer(ctx, s.password, func(standby *Server, ctx context.Context) error {
		out, err := standby.command(ctx, "pg_basebackup", "--pgdata", standby.data(), "--dbname", s.url("postgres"),
			"--write-recovery-conf", "--checkpoint", "fast", "--no-sync").CombinedOutput()
		if err != nil {
			return fmt.Errorf("pg_basebackup: %w\n%s", err, out)
		}
		return nil
	})
}

// FailOverTo makes the server read-only without dropping a connection, and
// promotes the standby once that has every commit.
func (s *Server) FailOverTo(ctx context.Context, standby *Server) error {
	for _, statement := range []string{"ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()"} {
		if err := s.exec(ctx, statement); err != nil {
			return err
		}
	}
	if err := s.await(ctx, "SELECT current_setting('transaction_read_only') = 'on'"); err != nil {
		return err
	}
	readOnlySince, err := ask[string](ctx, s.url("postgres"), "SELECT now()::text")
	if err != nil {
		return err
	}
	err = s.await(ctx, "SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'client backend' AND xact_start < '"+readOnlySince+"'")
	if err != nil {
		return err
	}
	end, err := ask[string](ctx, s.url("postgres"), "SELECT pg_current_wal_flush_lsn()::text")
	if err != nil {
		return err
	}
	if err := standby.await(ctx, "SELECT pg_last_wal_receive_lsn() >= '"+end+"'"); err != nil {
		return err
	}
	if err := standby.exec(ctx, "SELECT pg_promote(wait => false)"); err != nil {
		return err
	}
	return standby.await(ctx, "SELECT NOT pg_is_in_recovery()")
}

func (s *Server) await(ctx context.Context, query string) error {
	return awaitTrue(ctx, s.url("postgres"), s.exited, query)
}
