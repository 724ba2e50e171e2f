package embedded

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEverythingStoredIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	dir := filepath.Join(t.TempDir(), "state")
	mustJoin(t, dir)
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		return nil
	}))
}

func TestAFolderThatCannotBeUsedIsLeftUntouched(t *testing.T) {
	for content, want := range map[string]string{
		`{"schema":"9.0","visibility_schema":"0.1"}`:  "upgrade redrive",
		`{"schema":"0.11","visibility_schema":"9.0"}`: "upgrade redrive",
		`{"schema":`: "is damaged",
	} {
		dir := t.TempDir()
		f := folderIn(dir)
		require.NoError(t, os.Mkdir(string(f), dirMode))
		require.NoError(t, os.WriteFile(f.path(manifestFile), []byte(content), fileMode))

		_, err := Join(t.Context(), dir)
		assert.ErrorContains(t, err, want)

		entries, err := os.ReadDir(string(f))
		require.NoError(t, err)
		assert.Len(t, entries, 1)
		after, err := os.ReadFile(f.path(manifestFile))
		require.NoError(t, err)
		assert.Equal(t, content, string(after))
	}
}

func TestADamagedDatabaseIsAnError(t *testing.T) {
	dir := t.TempDir()
	f, err := openFolder(dir)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(f.path(databaseFile), []byte(strings.Repeat("no database ", 100)), fileMode))
	_, err = Join(t.Context(), dir)
	assert.ErrorContains(t, err, f.path(databaseFile))
}

func TestEveryCommitIsSynced(t *testing.T) {
	s, err := openStore(filepath.Join(t.TempDir(), databaseFile))
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.close()) }()

	// The plugin returns no rows, so a constraint does the comparing.
	require.NoError(t, s.db.Exec("CREATE TEMP TABLE durable (mode CHECK (mode = 'wal'), sync CHECK (sync = 2))"))
	assert.NoError(t, s.db.Exec("INSERT INTO durable SELECT * FROM pragma_journal_mode, pragma_synchronous"))
}

func TestTheLogIsBounded(t *testing.T) {
	dir := t.TempDir()
	l, err := openLog(filepath.Join(dir, logFile))
	require.NoError(t, err)
	for range 3 * maxLogSize / 1000 {
		l.Error(strings.Repeat("x", 1000))
	}
	l.Error("the last")
	require.NoError(t, l.close())

	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 2)
	for _, entry := range entries {
		info, err := entry.Info()
		require.NoError(t, err)
		assert.LessOrEqual(t, info.Size(), int64(maxLogSize))
	}
	text, err := os.ReadFile(l.path)
	require.NoError(t, err)
	assert.True(t, strings.HasSuffix(string(text), "ERROR the last\n"))
}
