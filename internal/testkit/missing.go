// Package testkit holds what tests need to know about the machine they run on.
package testkit

import (
	"os"
	"testing"
)

// Missing ends a test that needs what this machine lacks. A laptop may skip
// it; where CI is set it fails, so that no suite goes unrun there.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI needs %s", what)
	}
	t.Skipf("needs %s", what)
}
