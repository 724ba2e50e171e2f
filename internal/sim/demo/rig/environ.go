package rig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Environ is this process's environment for a redrive command that must reach
// only a stand-in, whose variables are given, and the embedded Temporal in stateDir.
func Environ(stateDir string, standin []string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		prefix, _, _ := strings.Cut(strings.ToUpper(variable), "_")
		return prefix == "TEMPORAL" || prefix == "AWS" || prefix == "REDRIVE"
	})
	return slices.Concat(inherited, standin, []string{
		"REDRIVE_STATE_DIR=" + stateDir,
		"TEMPORAL_CONFIG_FILE=" + filepath.Join(stateDir, "absent.toml"),
	})
}
