package journal

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresConnections = 16
	// postgresTimeout bounds one transaction, so that a dead connection cannot hang a page.
	postgresTimeout = 10 * time.Minute
)

var postgresDialect = &dialect{
	types: strings.NewReplacer(
		"{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "{bytes}", "BYTEA", "{clustered}", "",
		"{key}", `TEXT COLLATE "C"`, "{uncompressed steps}", `ALTER TABLE steps ALTER data SET STORAGE EXTERNAL`),
	lockShares: `SELECT pg_advisory_xact_lock(hashtext('redrive shares'), CAST(? AS INTEGER))`,
	forUpdate:  " FOR UPDATE",
	lockSchema: []string{
		`SELECT pg_advisory_xact_lock(hashtext('redrive journal'))`,
		// IF NOT EXISTS would need the right to create schemas even when this one exists.
		`DO $$ BEGIN IF to_regnamespace('redrive') IS NULL THEN CREATE SCHEMA redrive; END IF; END $$`,
	},
	hasJournal: `SELECT count(*) FROM pg_tables WHERE schemaname = 'redrive' AND tablename = 'journal'`,
	bulkInsert: `INSERT INTO `,
	chunks:     []int{256, 32, 4, 1},
	classify:   classifyPostgres,
}

func classifyPostgres(err error) error {
	const diskFull = "53100"
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == diskFull {
		return fmt.Errorf("%w: its disk is full; free some space and start the run again", ErrUnwritable)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// postgresDB gives each write its own transaction; the server groups the commits.
type postgresDB struct{ pool *sql.DB }

// errBadURL never quotes the URL: in a malformed one, any part may be the password.
var errBadURL = errors.New("the journal URL is not valid; write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
	"with special characters in the password percent-encoded")

// CheckURL reports whether text is a PostgreSQL URL, without connecting.
func CheckURL(text string) error {
	_, err := parsePostgresURL(text)
	return err
}

func parsePostgresURL(text string) (*pgx.ConnConfig, error) {
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "postgres" && u.Scheme != "postgresql") || u.Opaque != "" ||
		strings.Contains(u.Path+u.Fragment, "@") || (u.User == nil && strings.Contains(u.RawQuery, "@")) {
		return nil, errBadURL
	}
	config, err := pgx.ParseConfig(text)
	if err != nil {
		return nil, errBadURL
	}
	return config, nil
}

func openPostgres(ctx context.Context, at Location) (database, error) {
	config, err := parsePostgresURL(at.URL)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	config.RuntimeParams["search_path"] = "redrive"
	config.RuntimeParams["synchronous_commit"] = "on"
	// A frozen worker must not keep a run's row locked.
	config.RuntimeParams["idle_in_transaction_session_timeout"] = "15s"
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(postgresConnections)
	pool.SetMaxIdleConns(postgresConnections)
	if err := pool.PingContext(ctx); err != nil {
		reason, _, _ := strings.Cut(strings.Replace(err.Error(), ":\n\t", ": ", 1), "\n")
		return nil, errors.Join(fmt.Errorf("%w: %s; check --journal or REDRIVE_JOURNAL", ErrUnavailable, reason), pool.Close())
	}
	return &postgresDB{pool: pool}, nil
}

func (db *postgresDB) write(ctx context.Context, fn func(*tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// A write that has begun is finished, so that cancelling leaves no commit in doubt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), postgresTimeout)
	defer cancel()
	transaction, err := db.pool.BeginTx(ctx, nil)
	if err != nil {
		return classifyPostgres(err)
	}
	if err := (&tx{ctx: ctx, conn: numbered{transaction}, dialect: postgresDialect}).run(fn); err != nil {
		_ = transaction.Rollback() // The first error is the one that matters.
		return err
	}
	if err := transaction.Commit(); err != nil {
		return classifyPostgres(err)
	}
	return nil
}

func (db *postgresDB) writeEntries(ctx context.Context, _ int, fn func(*tx) error) error {
	return db.write(ctx, fn)
}

func (db *postgresDB) read(ctx context.Context, fn func(*tx) error) error {
	return (&tx{ctx: ctx, conn: numbered{db.pool}, dialect: postgresDialect}).run(fn)
}

// scrub leaves the work to the server's vacuum.
func (db *postgresDB) scrub(context.Context) error { return nil }

func (db *postgresDB) close() error { return db.pool.Close() }

// numbered rewrites ? placeholders as $1, $2 and so on.
type numbered struct{ conn connection }

func (n numbered) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return n.conn.ExecContext(ctx, number(query), args...)
}

func (n numbered) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return n.conn.QueryContext(ctx, number(query), args...)
}

var numberedQueries sync.Map

func number(query string) string {
	if known, ok := numberedQueries.Load(query); ok {
		return known.(string)
	}
	var out strings.Builder
	last := 0
	for i, part := range strings.Split(query, "?") {
		if i > 0 {
			out.WriteString("$")
			if part == "" || part[0] < '0' || part[0] > '9' {
				last++
				out.WriteString(strconv.Itoa(last))
			}
		}
		out.WriteString(part)
	}
	numberedQueries.Store(query, out.String())
	return out.String()
}
