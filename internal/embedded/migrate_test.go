package embedded

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/server/schema"
)

// storedFolder is a state folder whose database was set up, and then changed by the statements.
func storedFolder(t *testing.T, statements string) (stateDir string, f folder) {
	t.Helper()
	stateDir = t.TempDir()
	f, err := openFolder(stateDir)
	require.NoError(t, err)
	s, err := openStore(f.path(databaseFile))
	require.NoError(t, err)
	require.NoError(t, s.db.Exec(statements))
	require.NoError(t, s.close())
	return stateDir, f
}

// shapeOf lists a database's columns, indexes and recorded versions.
func shapeOf(t *testing.T, f folder) (shape string) {
	t.Helper()
	db, err := sql.Open("sqlite", filepath.ToSlash(f.path(databaseFile)))
	require.NoError(t, err)
	defer func() { assert.NoError(t, db.Close()) }()
	require.NoError(t, db.QueryRowContext(t.Context(), `SELECT group_concat(line, char(10) ORDER BY line) FROM (
		SELECT m.name || '.' || c.name || ' ' || c.type AS line FROM sqlite_master m, pragma_table_xinfo(m.name) c WHERE m.type = 'table'
		UNION SELECT type || ' ' || name FROM sqlite_master
		UNION SELECT db_name || ' at ' || curr_version FROM schema_version)`).Scan(&shape))
	return shape
}

func TestAnEarlierSchemaIsMigrated(t *testing.T) {
	_, fresh := storedFolder(t, `SELECT 1`)
	stateDir, f := storedFolder(t, `DROP TABLE chasm_node_maps; DROP TABLE tasks_v2; DROP TABLE task_queues_v2; DROP TABLE current_chasm_executions;
		UPDATE schema_version SET curr_version = '0.8' WHERE db_name = 'temporal'`)
	require.NoError(t, f.writeManifest(manifest{Schema: "0.8", VisibilitySchema: "0.1"}))

	server, err := Join(t.Context(), stateDir)
	require.NoError(t, err)
	require.NoError(t, server.Close())

	assert.Equal(t, shapeOf(t, fresh), shapeOf(t, f))
	m, err := f.readManifest()
	require.NoError(t, err)
	assert.Equal(t, currentManifest(m.Ports), m, "an earlier release must now refuse the folder")
}

func TestADatabaseWithNoRecordedVersionGetsOne(t *testing.T) {
	_, fresh := storedFolder(t, `SELECT 1`)
	_, f := storedFolder(t, `DROP TABLE schema_version; DROP TABLE schema_update_history`)

	s, err := openStore(f.path(databaseFile))
	require.NoError(t, err)
	require.NoError(t, s.close())

	assert.Equal(t, shapeOf(t, fresh), shapeOf(t, f))
}

func TestADatabaseThatCannotBeMigratedIsLeftAsItWas(t *testing.T) {
	const version = `UPDATE schema_version SET curr_version = `
	for change, want := range map[string]string{
		version + `'9.0'`: "upgrade redrive",
		version + `'0.0' WHERE db_name = 'visibility'`: "no migration",
		// The first script works, and the second finds its table already there.
		`DROP TABLE chasm_node_maps; ` + version + `'0.8' WHERE db_name = 'temporal'`: "was undone",
	} {
		_, f := storedFolder(t, change)
		before := shapeOf(t, f)

		_, err := openStore(f.path(databaseFile))

		require.ErrorContains(t, err, want)
		assert.Equal(t, before, shapeOf(t, f))
	}
}

// Temporal has no scripts for SQLite's visibility schema, and can change a schema without a new version.
func TestEveryChangeOfTemporalsSchemaHasAMigration(t *testing.T) {
	digests := map[string]string{
		"temporal 0.11":  "f727af79ce05d245",
		"visibility 0.1": "d0044d38916c1733",
	}
	for _, s := range storeSchemas {
		if s.current != s.unrecorded {
			_, err := s.statementsAfter(s.unrecorded)
			require.NoError(t, err)
		}
		text, err := fs.ReadFile(schema.Assets(), "sqlite/v3/"+s.name+"/schema.sql")
		require.NoError(t, err)
		assert.Equal(t, digests[s.name+" "+s.current], fmt.Sprintf("%.8x", sha256.Sum256(text)),
			"the %s schema has changed; add its digest once TestCLIOpensTheServerOfARelease passes, which may take a migration of our own", s.name)
	}
}
