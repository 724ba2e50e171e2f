//go:build !linux

package socketowner

import (
	"errors"
	"net/netip"
)

func lookup(_, _ netip.AddrPort) (uint32, error) { return 0, errors.ErrUnsupported }

// OfFile returns [errors.ErrUnsupported].
func OfFile(string) (uid uint32, err error) { return 0, errors.ErrUnsupported }
