package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	dc "go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/log/tag"
	"go.temporal.io/server/common/resource"
	"go.uber.org/fx"

	"github.com/redrive-sqs/redrive/internal/socketowner"
)

// CheckUser returns an error if the local user who made conn may not use the
// server. On Linux the state folder's owner and root may, and so may the user
// of this process, whose services call each other. Elsewhere everyone may.
func (s *Server) CheckUser(conn net.Conn) error { return s.folder.checkUser(conn) }

// AllowAllUsers lets every local user connect until Close, whichever process
// hosts the server. Only one process at a time can call it.
func (s *Server) AllowAllUsers(ctx context.Context) error {
	// A host takes this lock for an instant to test it, so it may need several tries.
	if _, err := s.allUsers.TryLockContext(ctx, time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", s.allUsers.Path(), err)
	}
	return nil
}

func (f folder) checkUser(conn net.Conn) error {
	refusal := f.requireOwner(conn)
	if refusal == nil {
		return nil
	}
	if allowed, err := f.held(allUsersLock); err == nil && allowed {
		return nil
	}
	return refusal
}

func (f folder) requireOwner(conn net.Conn) error {
	const root = 0
	uid, err := socketowner.Lookup(conn)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return nil
	case err != nil:
		return fmt.Errorf("cannot tell which user is connecting: %w", err)
	case uid == root, uid == uint32(os.Geteuid()):
		return nil
	}
	owner, err := socketowner.OfFile(filepath.Dir(string(f)))
	if err != nil || uid == owner {
		return err
	}
	return fmt.Errorf("user %d does not own this server's state folder; its owner can let everyone in with `redrive serve --allow-all-users`", uid)
}

// The server has no option for its listeners, and its interceptors cover only
// the frontend's port. So this wraps the listener in the options that each of
// its services is built from.
func init() {
	resource.DefaultOptions = fx.Options(resource.DefaultOptions, fx.Decorate(guardListener))
}

// guardedSettings are a server's dynamic settings. They carry its folder to guardListener.
type guardedSettings struct {
	dc.StaticClient
	folder folder
}

func guardListener(listener net.Listener, settings dc.Client, logger log.Logger) (net.Listener, error) {
	guarded, ok := settings.(guardedSettings)
	if !ok {
		return nil, errors.New("the server's settings name no state folder")
	}
	return guardedListener{Listener: listener, folder: guarded.folder, logger: logger}, nil
}

// guardedListener closes another user's connection before anything is read from it.
type guardedListener struct {
	net.Listener
	folder folder
	logger log.Logger
}

func (l guardedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		refusal := l.folder.checkUser(conn)
		if refusal == nil {
			return conn, nil
		}
		l.logger.Error("refused a connection", tag.Address(l.Addr().String()), tag.Error(refusal))
		_ = conn.Close() // Nothing was sent or read.
	}
}
