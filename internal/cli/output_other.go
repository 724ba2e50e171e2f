//go:build !unix

package cli

// outputClosed is false where there is no SIGPIPE: a write to a closed pipe just fails.
func outputClosed() bool { return false }
