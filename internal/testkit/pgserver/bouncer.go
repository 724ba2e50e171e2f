package pgserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// ErrNoBouncer means that the machine has no PgBouncer.
var ErrNoBouncer = errors.New("no pgbouncer on PATH or in /usr/sbin")

// bouncerConfig has few sessions and uses them in turn, so that whatever relies
// on keeping a session fails at once. It closes idle ones, since each database has its own.
const bouncerConfig = `[databases]
* = host=%[1]s port=%[2]d

[pgbouncer]
listen_addr = %[1]s
listen_port = %[3]d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = pgbouncer.users
logfile = pgbouncer.log
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
server_idle_timeout = 5
max_client_conn = 500
`

// Bouncer is a PgBouncer in transaction mode, before every database of one server.
type Bouncer struct {
	port    int
	process *os.Process
	exited  chan struct{}
}

// NewBouncer starts the server's one PgBouncer. The caller must Close it before the server.
func (s *Server) NewBouncer(ctx context.Context) (*Bouncer, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil {
		return nil, ErrNoBouncer
	}
	b := &Bouncer{exited: make(chan struct{})}
	if b.port, err = freePort(); err != nil {
		return nil, err
	}
	for name, text := range map[string]string{
		"pgbouncer.ini":   fmt.Sprintf(bouncerConfig, host, s.port, b.port),
		"pgbouncer.users": fmt.Sprintf("%q %q\n", superuser, s.password),
	} {
		path := filepath.Join(s.dir, name)
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), s.owner.give(path)); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(program, "--quiet", "pgbouncer.ini")
	cmd.Dir = s.dir
	s.owner.apply(cmd) // It refuses root, as PostgreSQL does.
	if err := startChild(cmd, b.exited); err != nil {
		return nil, fmt.Errorf("start pgbouncer: %w", err)
	}
	b.process = cmd.Process
	if err := awaitTrue(ctx, strings.Replace(s.url("postgres"), s.Address(), b.Address(), 1), b.exited, "SELECT true"); err != nil {
		b.Close()
		out, _ := os.ReadFile(filepath.Join(s.dir, "pgbouncer.log"))
		return nil, fmt.Errorf("start pgbouncer: %w\n%s", err, out)
	}
	return b, nil
}

// Address is the host and port that clients connect to.
func (b *Bouncer) Address() string { return net.JoinHostPort(host, strconv.Itoa(b.port)) }

// Close ends the process and waits for its exit.
func (b *Bouncer) Close() {
	_ = b.process.Kill() // It may have exited.
	<-b.exited
}
