package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/redrive-sqs/redrive/internal/testkit/pgserver"
)

const fleetSize = 2

// fleet has the work done by workers that share PostgreSQL and a Temporal
// server, each in its own process. Its memory is that of the largest worker.
func (t *trial) fleet(ctx context.Context) (s sample, err error) {
	database, err := pgserver.New(ctx)
	if err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, database.Close()) }()
	journalURL, err := database.NewDatabase(ctx)
	if err != nil {
		return s, err
	}
	server, err := startTemporal(ctx, t.stateDir)
	if err != nil {
		return s, err
	}
	defer server.close()

	env := []string{"TEMPORAL_ADDRESS=" + server.address, "REDRIVE_JOURNAL=" + journalURL}
	var workers []*command
	defer func() {
		s.peakMiB = 0
		for _, worker := range workers {
			err = errors.Join(err, worker.terminate())
			s.peakMiB = max(s.peakMiB, peakMiB(worker.ProcessState))
		}
	}()
	for n := range fleetSize {
		worker := t.command(ctx, slices.Concat(env, workerProfile(n+1)), "worker")
		if err := worker.Start(); err != nil {
			return s, err
		}
		workers = append(workers, worker)
	}
	if err := server.awaitWorkers(ctx, fleetSize); err != nil {
		return s, err
	}
	return t.timed(t.command(ctx, env, t.startArguments()...), false)
}

// workerProfile gives each worker a profile of its own, if one was asked for.
func workerProfile(n int) []string {
	if path := os.Getenv(profileVariable); path != "" {
		return []string{fmt.Sprintf("%s=%s.worker%d", profileVariable, path, n)}
	}
	return nil
}

// terminate stops a worker as a deploy would.
func (c *command) terminate() error {
	_ = c.Process.Signal(syscall.SIGTERM) // Wait tells of a worker that has died already.
	defer time.AfterFunc(time.Minute, func() { _ = c.Process.Kill() }).Stop()
	if err := c.Wait(); err != nil {
		return c.failure(err)
	}
	return nil
}
