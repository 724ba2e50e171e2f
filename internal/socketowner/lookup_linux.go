package socketowner

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// errClosed is for a socket without an inode, which the kernel may report as root's.
var errClosed = errors.New("no process has the connecting socket open")

// OfFile returns the user id that owns a file or folder.
func OfFile(path string) (uid uint32, err error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return 0, fmt.Errorf("find the owner of %s: %w", path, err)
	}
	return stat.Uid, nil
}

// lookup finds the socket that is bound to local and connected to remote.
func lookup(local, remote netip.AddrPort) (uint32, error) {
	uid, err := askKernel(local, remote)
	if err == nil || errors.Is(err, errClosed) {
		return uid, err
	}
	// Some sandboxes and small kernels have no sock_diag.
	return scanProc(local, remote)
}

// These mirror inet_diag_sockid, inet_diag_req_v2 and inet_diag_msg of
// sock_diag(7), each after its netlink header.
type (
	socketID struct {
		LocalPort, RemotePort [2]byte
		Local, Remote         [16]byte
		Interface             uint32
		Cookie                [2]uint32
	}
	diagRequest struct {
		Header           unix.NlMsghdr
		Family, Protocol uint8
		_                [2]byte
		States           uint32
		ID               socketID
	}
	diagReply struct {
		Header     unix.NlMsghdr
		_          [4]byte
		ID         socketID
		_          [3]uint32
		UID, Inode uint32
	}
)

// askKernel asks for the one socket, which costs the same however many are open.
func askKernel(local, remote netip.AddrPort) (uint32, error) {
	const anyState, anyCookie = ^uint32(0), ^uint32(0)
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: anyState}
	if local.Addr().Is4() {
		request.Family = unix.AF_INET
	}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	request.ID.Cookie = [2]uint32{anyCookie, anyCookie}
	binary.BigEndian.PutUint16(request.ID.LocalPort[:], local.Port())
	binary.BigEndian.PutUint16(request.ID.RemotePort[:], remote.Port())
	copy(request.ID.Local[:], local.Addr().AsSlice())
	copy(request.ID.Remote[:], remote.Addr().AsSlice())

	reply, err := exchange(request)
	switch {
	case err != nil:
		return 0, err
	case reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY:
		return 0, errors.New("sock_diag found no socket")
	case reply.Inode == 0, reply.ID.RemotePort != request.ID.RemotePort:
		// For a connection that is gone, the kernel answers with any listener on its port.
		return 0, errClosed
	}
	return reply.UID, nil
}

func exchange(request diagRequest) (reply diagReply, err error) {
	data, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return reply, err
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return reply, err
	}
	defer func() { _ = unix.Close(fd) }()
	if err := unix.Sendto(fd, data, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return reply, err
	}
	// The kernel has queued its reply by the time that the send returns.
	data = make([]byte, binary.Size(reply))
	n, _, err := unix.Recvfrom(fd, data, unix.MSG_DONTWAIT)
	if err != nil {
		return reply, err
	}
	_, err = binary.Decode(data[:n], binary.NativeEndian, &reply)
	return reply, err
}

// scanProc reads the list of all TCP sockets.
func scanProc(local, remote netip.AddrPort) (uint32, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, fmt.Errorf("list the TCP sockets: %w", err)
	}
	sockets, err := proc.NetTCP() //nolint:staticcheck // Its replacement is sock_diag, which has just failed.
	if err != nil {
		return 0, fmt.Errorf("list the TCP sockets: %w", err)
	}
	more, _ := proc.NetTCP6() //nolint:staticcheck // The same. A kernel without IPv6 has no such list.
	for _, s := range append(sockets, more...) {
		if s.Inode != 0 && plainAddress(s.LocalAddr, int(s.LocalPort)) == local && plainAddress(s.RemAddr, int(s.RemPort)) == remote {
			return uint32(s.UID), nil
		}
	}
	return 0, errClosed
}
