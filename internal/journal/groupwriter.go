package journal

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

const (
	maxGroup   = 64
	maxCatchUp = 10 * time.Millisecond
)

// groupWriter lets many writes share one SQLite commit, and so one sync.
type groupWriter struct {
	conn *preparedConn
	// Writes from requests share commits. Each write from bulk gets its own, and lets them catch up.
	requests, bulk chan writeRequest
	stopping       chan struct{}
	stopped        chan struct{}
}

type writeRequest struct {
	fn     func(*tx) error
	result chan error
}

func startGroupWriter(ctx context.Context, pool *sql.DB) (*groupWriter, error) {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.ExecContext(ctx, `PRAGMA cache_size(-16384); PRAGMA temp_store(MEMORY)`); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	w := &groupWriter{
		conn:     &preparedConn{conn: conn, statements: map[string]*sql.Stmt{}},
		requests: make(chan writeRequest),
		bulk:     make(chan writeRequest),
		stopping: make(chan struct{}),
		stopped:  make(chan struct{}),
	}
	go w.serve()
	return w, nil
}

// submit can be cancelled only before the write begins, so an error never hides a commit.
func (w *groupWriter) submit(ctx context.Context, lane chan<- writeRequest, fn func(*tx) error) error {
	request := writeRequest{fn: fn, result: make(chan error, 1)}
	select {
	case lane <- request:
		return <-request.result
	case <-w.stopping:
		return fmt.Errorf("%w: it is closed", ErrUnavailable)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *groupWriter) serve() {
	defer close(w.stopped)
	for {
		select {
		case first := <-w.requests:
			w.commit(w.gather(first))
		case request := <-w.bulk:
			began := time.Now()
			w.commit([]writeRequest{request})
			w.catchUp(time.Since(began) / 2)
		case <-w.stopping:
			return
		}
	}
}

// catchUp serves only small writes for a while, if a bulk write has kept any
// waiting. Sends wait for small writes that mark them as Sending, and would stall otherwise.
func (w *groupWriter) catchUp(longest time.Duration) {
	select {
	case first := <-w.requests:
		w.commit(w.gather(first))
	default:
		return
	}
	for over := time.After(min(longest, maxCatchUp)); ; {
		select {
		case first := <-w.requests:
			w.commit(w.gather(first))
		case <-over:
			return
		}
	}
}

func (w *groupWriter) gather(first writeRequest) []writeRequest {
	group := []writeRequest{first}
	for len(group) < maxGroup {
		select {
		case next := <-w.requests:
			group = append(group, next)
		default:
			return group
		}
	}
	return group
}

// commit runs the group in one transaction. If a write fails, each is run again
// alone: that is rare, and savepoints would copy every page that a write touches.
func (w *groupWriter) commit(group []writeRequest) {
	t := &tx{ctx: context.Background(), conn: w.conn, dialect: sqliteDialect}
	err := t.run(func(t *tx) error {
		t.exec(`BEGIN IMMEDIATE`)
		for _, request := range group {
			if err := request.fn(t); err != nil {
				return err
			}
		}
		t.exec(`COMMIT`)
		return nil
	})
	if err != nil {
		// This fails when SQLite has already rolled back, which is as good.
		_, _ = w.conn.ExecContext(t.ctx, `ROLLBACK`)
	}
	for i, request := range group {
		if err != nil && len(group) > 1 {
			w.commit(group[i : i+1])
		} else {
			request.result <- err
		}
	}
}

func (w *groupWriter) stop() error {
	close(w.stopping)
	<-w.stopped
	return w.conn.close()
}

// preparedConn prepares each statement once. It serves one goroutine.
type preparedConn struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func (c *preparedConn) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if statement, ok := c.statements[query]; ok {
		return statement, nil
	}
	statement, err := c.conn.PrepareContext(ctx, query)
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

func (c *preparedConn) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	statement, err := c.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(ctx, args...)
}

func (c *preparedConn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := c.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

func (c *preparedConn) close() error {
	var failures []error
	for _, statement := range c.statements {
		failures = append(failures, statement.Close())
	}
	return errors.Join(append(failures, c.conn.Close())...)
}
