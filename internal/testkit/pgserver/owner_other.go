//go:build !unix

package pgserver

import "os/exec"

// owner is always the current user here.
type owner struct{}

func findOwner() (owner, error) { return owner{}, nil }

func (owner) give(string) error { return nil }

func (owner) apply(*exec.Cmd) {}
