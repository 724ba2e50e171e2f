//go:build unix

package cli

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// outputClosed reports whether standard output or standard error has lost its reader.
func outputClosed() bool {
	outputs := []unix.PollFd{{Fd: int32(unix.Stdout), Events: unix.POLLOUT}, {Fd: int32(unix.Stderr), Events: unix.POLLOUT}}
	for {
		if _, err := unix.Poll(outputs, 0); !errors.Is(err, unix.EINTR) {
			return slices.ContainsFunc(outputs, func(output unix.PollFd) bool { return output.Revents&(unix.POLLERR|unix.POLLHUP) != 0 })
		}
	}
}
