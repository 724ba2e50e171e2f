// Package socketowner tells which local user is at the other end of a loopback
// TCP connection. Only Linux can say.
package socketowner

import (
	"fmt"
	"net"
	"net/netip"
)

// Lookup returns the user id that owns the other end of conn. A socket that its
// process has closed has no owner. Outside Linux the error is [errors.ErrUnsupported].
func Lookup(conn net.Conn) (uid uint32, err error) {
	near, nearIsTCP := conn.LocalAddr().(*net.TCPAddr)
	far, farIsTCP := conn.RemoteAddr().(*net.TCPAddr)
	if !nearIsTCP || !farIsTCP {
		return 0, fmt.Errorf("%s is no TCP connection", conn.RemoteAddr())
	}
	return lookup(plainAddress(far.IP, far.Port), plainAddress(near.IP, near.Port))
}

// plainAddress writes an IPv4 address as one, even if an IPv6 socket has it.
func plainAddress(ip net.IP, port int) netip.AddrPort {
	addr, _ := netip.AddrFromSlice(ip) // A bad address matches no socket.
	return netip.AddrPortFrom(addr.Unmap(), uint16(port))
}
