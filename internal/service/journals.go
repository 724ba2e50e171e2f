package service

import (
	"context"
	"sync"

	"github.com/redrive-sqs/redrive/internal/journal"
)

// journals opens the configured journal once.
type journals struct {
	location journal.Location
	mu       sync.Mutex
	opened   *journal.Journal
}

// create returns the journal, and creates it if need be.
func (js *journals) create(ctx context.Context) (*journal.Journal, error) {
	return js.open(ctx, journal.Open)
}

// existing wraps [journal.ErrNotFound] if the state folder has no journal.
func (js *journals) existing(ctx context.Context) (*journal.Journal, error) {
	return js.open(ctx, journal.OpenExisting)
}

func (js *journals) open(ctx context.Context, open func(context.Context, journal.Location) (*journal.Journal, error)) (_ *journal.Journal, err error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if js.opened == nil {
		js.opened, err = open(ctx, js.location)
	}
	return js.opened, err
}
