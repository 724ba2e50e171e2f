package testkit

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/testkit/pgserver"
)

// Postgres is a real PostgreSQL on loopback that lasts as long as its test.
type Postgres struct {
	server *pgserver.Server
}

// StartPostgres starts a server of the test's own, or calls Missing if none is installed.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	server, err := pgserver.New(t.Context())
	if errors.Is(err, pgserver.ErrNotInstalled) {
		Missing(t, "PostgreSQL")
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	return &Postgres{server: server}
}

// NewDatabase returns the URL of a fresh database, password included. Parallel tests may call it.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	url, err := p.server.NewDatabase(t.Context())
	require.NoError(t, err)
	return url
}

// Stop drops every connection and shuts the server down, keeping its data.
func (p *Postgres) Stop(t testing.TB) {
	t.Helper()
	require.NoError(t, p.server.Stop())
}

// Start brings a stopped server back, under the same URLs.
func (p *Postgres) Start(t testing.TB) {
	t.Helper()
	require.NoError(t, p.server.Start(t.Context()))
}
