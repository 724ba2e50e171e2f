package service

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/redrive-sqs/redrive/internal/endpoint/allow"
	"github.com/redrive-sqs/redrive/internal/host"
	"github.com/redrive-sqs/redrive/internal/pipeline"
	"github.com/redrive-sqs/redrive/internal/poll"
)

// ownTaskQueue is the task queue of a run in embedded mode. Each has its own, so
// that its messages move only under the credentials of the process that runs it.
func ownTaskQueue(workflowID string) string { return "run/" + workflowID }

// ownRunConfig configures the worker of a process that runs its own run. Nobody
// else can use that worker's rights, so it may assume any role that the run names.
func ownRunConfig() host.Config {
	anyRole, _ := allow.New(nil, []string{"*"}) // The pattern is valid.
	return host.Config{Config: pipeline.Config{Allow: anyRole}, Housekeeping: true}
}

// localWorker is this process's worker for one task queue. In embedded mode a
// file lock guards the queue: a worker that sends holds it exclusively, and one
// that only settles shares it. The system frees a dead process's lock.
// A localWorker is not safe for concurrent use.
type localWorker struct {
	conn      *connection
	taskQueue string
	file      *flock.Flock
	host      *host.Host
}

// newWorker neither locks the task queue nor starts the worker.
func (c *connection) newWorker(taskQueue string) *localWorker {
	sum := sha256.Sum256([]byte(taskQueue))
	path := filepath.Join(c.StateDir, "locks", hex.EncodeToString(sum[:12]))
	return &localWorker{conn: c, taskQueue: taskQueue, file: flock.New(path, flock.SetPermissions(0o600))}
}

// hasWorker reports whether a process, this one included, holds the task queue's lock exclusively.
func (c *connection) hasWorker(taskQueue string) bool {
	probe := c.newWorker(taskQueue).file
	free, err := probe.TryRLock()
	_ = probe.Unlock() // The lock goes with the process at the latest.
	return err == nil && !free
}

// needsServe reports whether Temporal is embedded and `redrive serve` is not running.
func (c *connection) needsServe() bool { return c.isEmbedded() && !c.hasWorker(c.TaskQueue) }

// lock takes the lock exclusively, unless a worker that sends has it. It waits for those that only settle.
func (w *localWorker) lock(ctx context.Context) (locked bool, err error) {
	if !poll.Until(ctx, 20*time.Millisecond, func() bool {
		locked, err = w.try(w.file.TryLock)
		return locked || err != nil || w.conn.hasWorker(w.taskQueue)
	}) {
		return false, ctx.Err()
	}
	return locked, err
}

func (w *localWorker) try(lock func() (bool, error)) (locked bool, err error) {
	err = os.MkdirAll(filepath.Dir(w.file.Path()), 0o700)
	if err == nil {
		locked, err = lock()
	}
	if err != nil {
		return false, fmt.Errorf("lock the task queue %q: %w; check --state-dir", w.taskQueue, err)
	}
	return locked, nil
}

// start polls the task queue. Take the lock first.
func (w *localWorker) start(ctx context.Context, config host.Config) (err error) {
	config.TaskQueue, config.Logger = w.taskQueue, w.conn.logger
	if w.conn.shared != nil {
		config.Allow = w.conn.shared.allowed
	}
	config.Journal, err = w.conn.journals.create(ctx)
	if err != nil {
		return err
	}
	config.Transport, err = w.conn.queues.transport()
	if err != nil {
		return err
	}
	config.Notifier, err = w.conn.notices.start(w.conn.temporal)
	if err != nil {
		return err
	}
	w.host, err = host.Start(w.conn.temporal, config)
	return err
}

func (w *localWorker) isRunning() bool { return w != nil && w.host != nil }

// stop settles the worker's pages and frees the lock. It may be repeated, and w may be nil.
func (w *localWorker) stop() (err error) {
	if w == nil {
		return nil
	}
	if w.host != nil {
		err, w.host = w.host.Stop(), nil
	}
	return errors.Join(err, w.file.Unlock())
}

// close is stop, with any failure given to the observer.
func (w *localWorker) close() {
	if err := w.stop(); err != nil {
		w.conn.observer.Notef("warning: %v; what is still hidden shows again within one lease", err)
	}
}
