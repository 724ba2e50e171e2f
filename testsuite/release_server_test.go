package testsuite

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// serverSchema lists the columns, indexes, triggers and versions of the embedded server's database.
func (c *cli) serverSchema() (schema string) {
	c.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(c.stateDir, "temporal", "server.db"))
	require.NoError(c.t, err)
	defer func() { assert.NoError(c.t, db.Close()) }()
	require.NoError(c.t, db.QueryRowContext(c.t.Context(), `SELECT group_concat(line, char(10) ORDER BY line) FROM (
		SELECT m.name || '.' || c.name || ' ' || c.type AS line FROM sqlite_master m, pragma_table_xinfo(m.name) c WHERE m.type = 'table'
		UNION SELECT type || ' ' || name FROM sqlite_master
		UNION SELECT db_name || ' at ' || curr_version FROM schema_version)`).Scan(&schema))
	return schema
}

func TestCLIOpensTheServerOfARelease(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, binary string) {
		upgraded, fresh := newCLI(t), newCLI(t)
		upgraded.fill("orders", 3)
		upgraded.using(binary).ok("start", "orders-dlq")
		fresh.fill("orders", 1)
		fresh.ok("start", "orders-dlq")

		assert.Equal(t, 3, upgraded.ok("status", "orders-dlq", "--json").progress().Redriven)
		assert.Equal(t, fresh.serverSchema(), upgraded.serverSchema(), "a migration is missing")
	})
}
