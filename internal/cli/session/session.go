// Package session is what one command works with: Temporal, the journal and
// SQS. Each is opened when the command first needs it.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"go.temporal.io/sdk/client"

	"github.com/redrive-sqs/redrive/internal/embedded"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/transport/sqs"
)

// Settings say where state lives, and how AWS is reached. Empty ones come from the environment.
type Settings struct {
	StateDir, JournalURL, TaskQueue string
	AWS                             sqs.Settings
}

// Session is safe for concurrent use once it is connected.
type Session struct {
	Settings
	// Logger and Metrics, if they are to be replaced, must be so before Connect.
	Logger  *slog.Logger
	Metrics client.MetricsHandler
	// Temporal is nil until Connect, and so is Server, which stays nil with a cluster.
	Temporal client.Client
	Server   *embedded.Server

	// cluster is nil when no Temporal is configured.
	cluster   *client.Options
	transport func() (*sqs.Transport, error)

	mu      sync.Mutex
	journal *journal.Journal
}

// New reads and checks the configuration. It opens nothing.
func New(ctx context.Context, settings Settings) (s *Session, err error) {
	settings.JournalURL = cmp.Or(settings.JournalURL, os.Getenv("REDRIVE_JOURNAL"))
	if settings.JournalURL != "" {
		if err := journal.CheckURL(settings.JournalURL); err != nil {
			return nil, fmt.Errorf("--journal or REDRIVE_JOURNAL: %w", err)
		}
	}
	s = &Session{Settings: settings, Logger: slog.New(slog.DiscardHandler)}
	if s.cluster, err = configuredCluster(); err != nil {
		return nil, fmt.Errorf("read Temporal's settings: %w; check the TEMPORAL_ variables and the profile", err)
	}
	if s.StateDir == "" {
		// A container on a cluster and PostgreSQL needs no folder, and may have no home.
		if s.StateDir, err = journal.DefaultStateDir(); err != nil && (s.Embedded() || s.JournalURL == "") {
			return nil, err
		}
	}
	s.transport = sync.OnceValues(func() (*sqs.Transport, error) { return sqs.Load(context.WithoutCancel(ctx), settings.AWS) })
	return s, nil
}

// Embedded reports whether Temporal is the state folder's own server.
func (s *Session) Embedded() bool { return s.cluster == nil }

// Journal returns the journal at hand, and creates it if need be.
func (s *Session) Journal(ctx context.Context) (*journal.Journal, error) {
	return s.openJournal(ctx, journal.Open)
}

// ExistingJournal wraps [journal.ErrNotFound] if the state folder has no journal.
func (s *Session) ExistingJournal(ctx context.Context) (*journal.Journal, error) {
	return s.openJournal(ctx, journal.OpenExisting)
}

func (s *Session) openJournal(ctx context.Context, open func(context.Context, journal.Location) (*journal.Journal, error)) (*journal.Journal, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journal != nil {
		return s.journal, nil
	}
	opened, err := open(ctx, journal.Location{StateDir: s.StateDir, URL: s.JournalURL})
	if err == nil {
		s.journal = opened
	}
	return opened, err
}

// Log finds a replay log in the journal at hand.
func (s *Session) Log(ctx context.Context, name string) (*journal.Journal, journal.Log, error) {
	j, err := s.ExistingJournal(ctx)
	if errors.Is(err, journal.ErrNotFound) {
		err = fmt.Errorf("the log %q %w, as %s has no journal; check --state-dir and --journal", name, journal.ErrNotFound, s.StateDir)
	}
	if err != nil {
		return nil, journal.Log{}, err
	}
	log, err := j.Log(ctx, name)
	return j, log, err
}

// Close closes what was opened. Hosts must have stopped.
func (s *Session) Close() error {
	var failures []error
	if s.Temporal != nil {
		s.Temporal.Close()
	}
	if s.journal != nil {
		failures = append(failures, s.journal.Close())
	}
	if s.Server != nil {
		failures = append(failures, s.Server.Close())
	}
	return errors.Join(failures...)
}
