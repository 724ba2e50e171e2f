package embedded

import (
	"context"
	stdsql "database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/primitives/timestamp"
	"go.temporal.io/server/common/resolver"
	schema "go.temporal.io/server/schema/sqlite"
)

const (
	retention = 30 * 24 * time.Hour
	// closeTimeout bounds the wait for a stopped server's last query.
	closeTimeout = 15 * time.Second
)

// store is the server's SQLite database. Temporal's plugin keeps a single
// connection for each config, which this shares with all of the services.
type store struct {
	config *config.SQL
	db     sqlplugin.AdminDB
}

// openings gives each opening a config of its own, or the plugin would hand back a closed connection.
var openings atomic.Int64

// openStore opens the database, and creates or migrates its schema. It needs hostLock.
func openStore(path string) (*store, error) {
	// SQLite would make the file readable by all, and gives its mode to the WAL.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}

	s := &store{config: &config.SQL{
		PluginName:   sqlite.PluginName,
		DatabaseName: uriPath(path),
		ConnectAttributes: map[string]string{
			"mode":               "rw",
			"busy_timeout":       "10000",
			"journal_mode":       "wal",
			"journal_size_limit": strconv.Itoa(8 << 20),
			"synchronous":        "full",
			"fullfsync":          "on", // on macOS a plain fsync does not reach the disk
			// SQLite ignores a pragma that it does not know.
			"redrive_opening": strconv.FormatInt(openings.Add(1), 10),
		},
	}}
	s.db, err = sql.NewSQLAdminDB(sqlplugin.DbKindMain, s.config,
		resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return nil, err
	}
	if err := s.setUp(); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// setUp creates or migrates the schema in one transaction, so that a kill leaves
// all or nothing. Closing the store rolls a failed one back.
func (s *store) setUp() error {
	tables, err := s.db.ListTables(s.config.DatabaseName)
	if err != nil {
		return err
	}
	if err := s.db.Exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	if len(tables) == 0 {
		err = s.create()
	} else if !slices.Contains(tables, "schema_version") {
		err = recordVersions(s.db, func(part storeSchema) string { return part.unrecorded })
	}
	if err != nil {
		return err
	}
	for _, part := range storeSchemas {
		if err := part.migrate(s.db); err != nil {
			return err
		}
	}
	return s.db.Exec("COMMIT")
}

func (s *store) create() error {
	namespace, err := schema.NewNamespaceConfig(clusterName, Namespace, false, nil)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = timestamp.DurationPtr(retention)
	if err := schema.SetupSchemaOnDB(s.db); err != nil {
		return err
	}
	if err := schema.CreateNamespaces(s.config, namespace); err != nil {
		return err
	}
	return recordVersions(s.db, func(part storeSchema) string { return part.current })
}

// close really closes the connection, which the plugin never does and has no
// call for. Left open, a stopped server's goroutines could write under the next
// host, and Windows could not remove the folder.
func (s *store) close() error {
	pool, err := s.pool()
	if err != nil {
		return err
	}
	// Closing a pool does not wait for a connection in use, so take the only one first.
	// That also replaces an interrupted one, which would close without emptying the WAL.
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	last, err := pool.Conn(ctx)
	if err != nil {
		return errors.Join(fmt.Errorf("close the database: %w", err), pool.Close())
	}
	return errors.Join(pool.Close(), last.Close())
}

// connectionPool is the part of the plugin's pool that closing needs.
type connectionPool interface {
	Conn(context.Context) (*stdsql.Conn, error)
	Close() error
}

// pool returns the plugin's connection pool, which it does not export.
func (s *store) pool() (connectionPool, error) {
	if field := reflect.Indirect(reflect.ValueOf(s.db)).FieldByName("db"); field.Kind() == reflect.Pointer {
		if pool, ok := reflect.NewAt(field.Type().Elem(), field.UnsafePointer()).Interface().(connectionPool); ok {
			return pool, nil
		}
	}
	return nil, fmt.Errorf("close the database: %T has no connection pool", s.db)
}

// uriPath escapes an absolute path for the "file:" URI that the plugin puts it in.
func uriPath(path string) string {
	path = filepath.ToSlash(path)
	if !strings.HasPrefix(path, "/") {
		path = "/" + path // before a drive letter
	}
	return "//" + (&url.URL{Path: path}).EscapedPath()
}
