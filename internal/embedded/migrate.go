package embedded

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.temporal.io/server/common/persistence"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/schema"
	"go.temporal.io/server/schema/sqlite"
	"golang.org/x/mod/semver"
)

// storeSchema is one of the server's two schemas, which share a database and have a version each.
type storeSchema struct {
	// name is its folder among Temporal's scripts, and its row in the table schema_version.
	name string
	// current is the version that the linked server needs. unrecorded is that of a database with no such table.
	current, unrecorded string
}

var storeSchemas = []storeSchema{
	{name: "temporal", current: sqlite.Version, unrecorded: "0.11"},
	{name: "visibility", current: sqlite.VisibilityVersion, unrecorded: "0.1"},
}

// compareVersions orders versions such as 0.9 and 0.11.
func compareVersions(a, b string) int { return semver.Compare("v"+a, "v"+b) }

// isKnown reports whether stored is a version, and not later than current.
func isKnown(stored, current string) bool {
	return semver.IsValid("v"+stored) && compareVersions(stored, current) <= 0
}

// recordVersions creates the table of versions.
func recordVersions(db sqlplugin.AdminDB, version func(storeSchema) string) error {
	if err := db.CreateSchemaVersionTables(); err != nil {
		return err
	}
	for _, s := range storeSchemas {
		if err := db.UpdateSchemaVersion(s.name, version(s), version(s)); err != nil {
			return err
		}
	}
	return nil
}

// migrate runs Temporal's own scripts from the stored version to the current one. It needs a transaction.
func (s storeSchema) migrate(db sqlplugin.AdminDB) error {
	stored, err := db.ReadSchemaVersion(s.name)
	if err != nil || stored == s.current {
		return err
	}
	if !isKnown(stored, s.current) {
		return fmt.Errorf("its %s schema is %q and this release has %q, so it was left untouched: upgrade redrive, or use another state folder",
			s.name, stored, s.current)
	}
	statements, err := s.statementsAfter(stored)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if err := db.Exec(statement); err != nil {
			return fmt.Errorf("migrate its %s schema from %s to %s, which was undone: %w", s.name, stored, s.current, err)
		}
	}
	return db.UpdateSchemaVersion(s.name, s.current, s.current)
}

// statementsAfter returns the statements that take an earlier version to the current one.
func (s storeSchema) statementsAfter(stored string) ([]string, error) {
	folders, err := fs.Glob(schema.Assets(), path.Join("sqlite/v3", s.name, "versioned/v*"))
	if err != nil {
		return nil, err
	}
	versionOf := func(folder string) string { return strings.TrimPrefix(path.Base(folder), "v") }
	slices.SortFunc(folders, func(a, b string) int { return compareVersions(versionOf(a), versionOf(b)) })
	var scripts []io.Reader
	reached := stored
	for _, folder := range folders {
		if compareVersions(versionOf(folder), stored) <= 0 {
			continue
		}
		more, err := scriptsIn(folder)
		if err != nil {
			return nil, err
		}
		scripts, reached = append(scripts, more...), versionOf(folder)
	}
	if reached != s.current {
		return nil, fmt.Errorf("no migration takes its %s schema from %s to %s, so it was left untouched: use the release that wrote it, or another state folder",
			s.name, stored, s.current)
	}
	return persistence.LoadAndSplitQueryFromReaders(scripts)
}

// scriptsIn returns one version's scripts, in the order of its manifest.
func scriptsIn(folder string) (scripts []io.Reader, err error) {
	data, err := fs.ReadFile(schema.Assets(), path.Join(folder, "manifest.json"))
	if err != nil {
		return nil, err
	}
	var listed struct{ SchemaUpdateCqlFiles []string }
	if err := json.Unmarshal(data, &listed); err != nil {
		return nil, err
	}
	for _, name := range listed.SchemaUpdateCqlFiles {
		script, err := fs.ReadFile(schema.Assets(), path.Join(folder, name))
		if err != nil {
			return nil, err
		}
		scripts = append(scripts, bytes.NewReader(script))
	}
	return scripts, nil
}
