package embedded

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	loopback = "127.0.0.1"

	// These lie below every system's ephemeral range, so that no outgoing
	// connection is given one while the server is down.
	firstPort = 20000
	portCount = 10000

	// portGrace covers a dying host, which may drop its lock before its sockets.
	portGrace = 300 * time.Millisecond
)

// ports are all that the server listens on. Clients know only the frontend's.
type ports struct {
	Frontend int `json:"frontend"`
	History  int `json:"history"`
	Matching int `json:"matching"`
	Worker   int `json:"worker"`
}

func (p ports) frontend() string { return address(p.Frontend) }

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// reservation keeps the servers of other state folders off some ports until
// this one listens on them. It does so by holding the UDP ports of the same numbers.
type reservation []net.PacketConn

func (r *reservation) release() {
	for _, held := range *r {
		_ = held.Close() // Nothing was sent or read.
	}
	*r = nil
}

// claim returns the stored ports with any that are unset or taken replaced.
// The frontend's is never replaced while a joined process relies on it.
func (r *reservation) claim(ctx context.Context, f folder, p ports) (ports, error) {
	pinned, err := f.hasMembers()
	if err != nil {
		return p, err
	}
	movable := []*int{&p.History, &p.Matching, &p.Worker}
	if !pinned || p.Frontend == 0 {
		movable = append(movable, &p.Frontend)
	} else if err := r.await(ctx, p.Frontend); err != nil {
		return p, err
	}
	for _, port := range movable {
		if *port != 0 && r.add(*port) == nil {
			continue
		}
		*port, err = r.pick(p.Frontend, p.History, p.Matching, p.Worker)
		if err != nil {
			return p, err
		}
	}
	return p, nil
}

func (r *reservation) await(ctx context.Context, port int) error {
	_, err := backoff.Retry(ctx, func() (int, error) { return port, r.add(port) },
		backoff.WithBackOff(backoff.NewConstantBackOff(lockPoll)), backoff.WithMaxElapsedTime(portGrace))
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("another program took port %d, which running redrive processes rely on: free it, or stop them (%w)", port, err)
	}
	return err
}

func (r *reservation) pick(except ...int) (int, error) {
	var err error
	for range 100 {
		port := firstPort + rand.IntN(portCount)
		if slices.Contains(except, port) {
			continue
		}
		err = r.add(port)
		if err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free loopback port: %w", err)
}

// add reserves the port if it can be listened on. It connects to nothing.
func (r *reservation) add(port int) error {
	held, err := net.ListenPacket("udp", address(port))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address(port))
	if err != nil {
		return errors.Join(err, held.Close())
	}
	*r = append(*r, held)
	return listener.Close()
}
