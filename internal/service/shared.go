package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/redrive-sqs/redrive/internal/endpoint/allow"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/poll"
	"github.com/redrive-sqs/redrive/starter"
	"github.com/redrive-sqs/redrive/transport"
)

// Share makes the service safe for concurrent use, by a front end that acts for other people.
// Its viewers, and the runs that this process works on, then reach only the queues that match
// the patterns, if there are any, and assume no role.
func (s *Service) Share(ctx context.Context, allowQueues []string, logger *slog.Logger) error {
	c := s.conn
	allowed, err := allow.New(allowQueues, nil)
	if err != nil {
		return invalid(err)
	}
	c.logger, c.shared = logger, &sharing{allowed: allowed, limited: len(allowQueues) > 0}
	if !c.isEmbedded() {
		return c.connect(ctx) // The workers write the journal, so a new one is of no use.
	}
	_, err = c.connectToWork(ctx, "")
	return err
}

// sharing bounds a service that acts for other people.
type sharing struct {
	allowed allow.List
	// limited is false if every queue is allowed.
	limited bool
}

// Secret is a random text that is kept in the state folder. Without a folder it is new each time.
func (s *Service) Secret() (string, error) {
	if s.conn.StateDir == "" {
		return rand.Text(), nil
	}
	path := filepath.Join(s.conn.StateDir, "console-secret")
	kept, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(kept) == 0) {
		kept = []byte(rand.Text())
		err = errors.Join(os.MkdirAll(s.conn.StateDir, 0o700), os.WriteFile(path, kept, 0o600))
	}
	if err != nil {
		return "", fmt.Errorf("keep the key of the console's cookies: %w; check --state-dir", err)
	}
	return string(kept), nil
}

// IsNotFound reports whether err is about a queue, log, entry, run or schedule that does not exist.
func IsNotFound(err error) bool {
	_, trimmed := errors.AsType[*journal.TrimmedError](err)
	return trimmed || errors.Is(err, journal.ErrNotFound) || errors.Is(err, starter.ErrNotFound) || errors.Is(err, transport.ErrNotFound)
}

// ErrNotAllowed means that a request reaches past the queues given to [Service.Share].
var ErrNotAllowed = errors.New("is outside --allow-queue")

// AwaitOpen waits briefly until a run that was just started has its name in the journal, or has ended.
func (r *Run) AwaitOpen(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	poll.Until(ctx, 50*time.Millisecond, func() bool { return r.Reload(ctx) == nil && (r.Status.Run != "" || r.ended()) })
}

// Host works on the run until it ends, if this process is its worker, and closes it. If
// ctx ends first it pauses the run, unless `redrive serve` is there to take it over.
func (r *Run) Host(ctx context.Context) {
	defer r.Close()
	if !r.RunsHere() || r.Follow(ctx) == nil || !r.conn.needsServe() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	r.Controls().PauseAndWait(As(ctx, Author{Note: "the console was stopped"}))
}
