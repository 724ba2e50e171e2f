package embedded

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"modernc.org/sqlite"
)

// storeInUse opens a new store, and takes its only connection as a query would.
func storeInUse(t *testing.T) (s *store, conn *sql.Conn, walPath string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), databaseFile)
	s, err := openStore(path)
	require.NoError(t, err)
	pool, err := s.pool()
	require.NoError(t, err)
	conn, err = pool.Conn(t.Context())
	require.NoError(t, err)
	require.FileExists(t, path+"-wal")
	return s, conn, path + "-wal"
}

func TestClosingTheStoreWaitsForAConnectionInUse(t *testing.T) {
	s, conn, walPath := storeInUse(t)
	pool, err := s.pool()
	require.NoError(t, err)
	counted, ok := pool.(interface{ Stats() sql.DBStats })
	require.True(t, ok)

	closed := make(chan error, 1)
	go func() { closed <- s.close() }()
	require.Eventually(t, func() bool { return counted.Stats().WaitCount > 0 || len(closed) > 0 }, patience, tick)
	assert.Empty(t, closed, "the store was closed while it could still be written")

	require.NoError(t, conn.Close())
	require.NoError(t, <-closed)
	assert.NoFileExists(t, walPath)
}

func TestClosingTheStoreAfterAnInterruptedQueryLeavesNoWAL(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, conn, walPath := storeInUse(t)

	cancelQuery = cancel
	_, err := conn.ExecContext(ctx, `WITH RECURSIVE endless(n) AS (SELECT cancel_query() UNION ALL SELECT n FROM endless) SELECT count(*) FROM endless`)
	require.Error(t, err)
	require.NoError(t, conn.Close())

	require.NoError(t, s.close())
	assert.NoFileExists(t, walPath)
}

// cancelQuery is what the SQL function cancel_query calls, so that a query is cancelled while it runs.
var cancelQuery context.CancelFunc

func init() {
	sqlite.MustRegisterScalarFunction("cancel_query", 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
		cancelQuery()
		return int64(0), nil
	})
}
