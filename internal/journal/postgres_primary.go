package journal

import (
	"context"
	"database/sql/driver"
	"errors"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// primary keeps a pool on the server that takes writes. After a failover the old
// one may go on answering, read-only, and its connections would never break.
type primary struct {
	// refusals counts the writes that a read-only server has refused.
	refusals atomic.Int64
	// validateURL is the URL's own target_session_attrs, or nil.
	validateURL pgconn.ValidateConnectFunc
}

// refusalsKey keeps with a connection the number of refusals before it was made.
const refusalsKey = "redrive refusals"

// follow runs write. If the server is read-only, it retires every connection and runs it once more.
func (p *primary) follow(write func() error) error {
	const readOnly = "25006"
	err := write()
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != readOnly {
		return err
	}
	p.refusals.Add(1)
	return write()
}

// admit checks a new connection. Any server will do until a write is refused, so a report can read a standby.
func (p *primary) admit(ctx context.Context, conn *pgconn.PgConn) error {
	refusals := p.refusals.Load()
	conn.CustomData()[refusalsKey] = refusals
	switch {
	case refusals > 0:
		return pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn)
	case p.validateURL != nil:
		return p.validateURL(ctx, conn)
	}
	return nil
}

// keep makes the pool close a connection that is older than the last refusal.
func (p *primary) keep(_ context.Context, conn *pgx.Conn) error {
	if conn.PgConn().CustomData()[refusalsKey] != p.refusals.Load() {
		return driver.ErrBadConn
	}
	return nil
}
