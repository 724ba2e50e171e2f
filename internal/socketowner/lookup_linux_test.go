package socketowner

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// connect returns both ends of a new connection to a listener of its own.
func connect(t testing.TB, host string) (client, server net.Conn) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil && host == "::1" {
		t.Skip("this machine has no IPv6")
	}
	require.NoError(t, err)
	defer listener.Close()
	client, err = net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	server, err = listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return client, server
}

func TestASocketHasAnOwnerUntilItIsClosed(t *testing.T) {
	for name, find := range map[string]func(_, _ netip.AddrPort) (uint32, error){"lookup": lookup, "scanProc": scanProc} {
		for _, host := range []string{"127.0.0.1", "::1"} {
			t.Run(name+" "+host, func(t *testing.T) {
				client, _ := connect(t, host)
				local, remote := netip.MustParseAddrPort(client.LocalAddr().String()), netip.MustParseAddrPort(client.RemoteAddr().String())
				uid, err := find(local, remote)
				require.NoError(t, err)
				assert.EqualValues(t, os.Geteuid(), uid)

				require.NoError(t, client.Close())
				_, err = find(local, remote)
				assert.ErrorIs(t, err, errClosed, "a closed socket must not pass for root's")
			})
		}
	}
}

func TestAListenerOnTheSamePortIsNotTheOwner(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	address := netip.MustParseAddrPort(listener.Addr().String())
	_, err = lookup(address, address)
	assert.ErrorIs(t, err, errClosed)
}

func BenchmarkLookup(b *testing.B) {
	for _, connections := range []int{0, 2000} {
		b.Run(fmt.Sprint(connections, " other connections"), func(b *testing.B) {
			for range connections {
				connect(b, "127.0.0.1")
			}
			_, server := connect(b, "127.0.0.1")
			for b.Loop() {
				_, err := Lookup(server)
				require.NoError(b, err)
			}
		})
	}
}
