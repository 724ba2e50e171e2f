package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const postgresConnections = 16

// postgresSettings hold for every statement of the journal.
var postgresSettings = map[string]string{
	"search_path":        "redrive",
	"synchronous_commit": "on",
	// A frozen worker must not keep a run's row locked.
	"idle_in_transaction_session_timeout": "15s",
}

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
	pooled, err := isBehindPooler(ctx, config)
	if err != nil {
		reason, _, _ := strings.Cut(strings.Replace(err.Error(), ":\n\t", ": ", 1), "\n")
		return nil, fmt.Errorf("%w: %s; check --journal or REDRIVE_JOURNAL", ErrUnavailable, reason)
	}
	db := &postgresDB{}
	if pooled {
		// Each transaction may get another session, which has neither our settings nor our prepared statements.
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		for name, value := range postgresSettings {
			db.setLocal += fmt.Sprintf("SET LOCAL %s = '%s';", name, value)
		}
	} else {
		maps.Copy(config.RuntimeParams, postgresSettings)
	}
	db.primary.validateURL, config.ValidateConnect = config.ValidateConnect, db.primary.admit
	db.pool = stdlib.OpenDB(*config, stdlib.OptionResetSession(db.primary.keep))
	db.pool.SetMaxOpenConns(postgresConnections)
	db.pool.SetMaxIdleConns(postgresConnections)
	return db, nil
}

// isBehindPooler reports whether something such as PgBouncer answers for the
// server. A pooler greets a client with a process id of its own making.
func isBehindPooler(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	var backend uint32
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&backend)
	return backend != conn.PgConn().PID(), errors.Join(err, conn.Close(ctx))
}
