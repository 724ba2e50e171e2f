// Package pgserver runs a real, throwaway PostgreSQL on loopback, for tests and benchmarks.
package pgserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	host      = "127.0.0.1"
	superuser = "redrive"

	startTimeout = time.Minute
	stopTimeout  = 30 * time.Second
)

// Server is a PostgreSQL cluster in a temporary folder, with fsync left on.
// Only NewDatabase may be called concurrently.
type Server struct {
	bin, dir  string
	owner     owner
	port      int
	password  string
	databases atomic.Int64

	process *os.Process // nil while stopped
	exited  chan struct{}
}

// New creates a cluster and starts it on a free port. The error is
// ErrNotInstalled if there is no PostgreSQL to run. The caller must Close it.
func New(ctx context.Context) (*Server, error) {
	return newServer(ctx, rand.Text(), (*Server).initialize)
}

// newServer makes a folder, lets create put a cluster in it, and starts that.
func newServer(ctx context.Context, password string, create func(*Server, context.Context) error) (*Server, error) {
	bin, err := findBin()
	if err != nil {
		return nil, err
	}
	s := &Server{bin: bin, password: password}
	if s.owner, err = findOwner(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "redrive-postgres-"); err != nil {
		return nil, err
	}
	if err := errors.Join(s.owner.give(s.dir), create(s, ctx)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if s.port, err = freePort(); err == nil {
		err = s.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) initialize(ctx context.Context) error {
	passwordFile := filepath.Join(s.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(s.password), 0o600); err != nil {
		return err
	}
	if err := s.owner.give(passwordFile); err != nil {
		return err
	}
	// --no-sync spares only the first flush of the new files.
	out, err := s.command(ctx, "initdb", "--pgdata", s.data(), "--username", superuser, "--pwfile", passwordFile,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return nil
}

// Start starts a stopped server on the same port and data, and returns once it
// takes connections. It does nothing to a running one.
func (s *Server) Start(ctx context.Context) error {
	if s.process != nil {
		return nil
	}
	log, err := os.Create(filepath.Join(s.dir, "postgres.log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	cmd := s.command(context.WithoutCancel(ctx), "postgres", "-D", s.data(), "-p", strconv.Itoa(s.port),
		"-c", "listen_addresses="+host, "-c", "unix_socket_directories=", "-c", "max_connections=200")
	cmd.Stdout, cmd.Stderr = log, log
	exited := make(chan struct{})
	if err := startChild(cmd, exited); err != nil {
		return fmt.Errorf("start postgres: %w", err)
	}
	s.process, s.exited = cmd.Process, exited

	if err := s.await(ctx, "SELECT true"); err != nil {
		out, _ := os.ReadFile(log.Name())
		return errors.Join(fmt.Errorf("start postgres: %w\n%s", err, out), s.Stop())
	}
	return nil
}

// awaitTrue asks the server at url until the query gives true, or its process exits.
func awaitTrue(ctx context.Context, url string, exited <-chan struct{}, query string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		holds, err := ask[bool](ctx, url, query)
		if err == nil && holds {
			return nil
		}
		select {
		case <-exited:
			return errors.New("it exited")
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("%s: %w", query, ctx.Err()), err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// ask returns a query's one value, from a connection of its own.
func ask[T any](ctx context.Context, url, query string) (value T, err error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return value, err
	}
	err = conn.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&value)
	return value, errors.Join(err, conn.Close(ctx))
}

// Stop drops every connection, shuts the server down and waits for it to exit.
// It keeps the data, and does nothing to a stopped server.
func (s *Server) Stop() error {
	if s.process == nil {
		return nil
	}
	process := s.process
	s.process = nil
	select {
	case <-s.exited:
		return nil
	default:
	}

	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	// pg_ctl, because Windows has no signal to send.
	out, err := s.command(ctx, "pg_ctl", "stop", "--pgdata", s.data(), "--mode", "fast", "--no-wait").CombinedOutput()
	if err == nil {
		select {
		case <-s.exited:
			return nil
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	_ = process.Kill()
	<-s.exited
	return fmt.Errorf("stop postgres: %w\n%s", err, out)
}

// Close stops the server and removes its data.
func (s *Server) Close() error {
	return errors.Join(s.Stop(), os.RemoveAll(s.dir))
}

// NewDatabase creates an empty database and returns its URL, password included.
func (s *Server) NewDatabase(ctx context.Context) (string, error) {
	name := "db" + strconv.FormatInt(s.databases.Add(1), 10)
	if err := s.exec(ctx, "CREATE DATABASE "+name); err != nil {
		return "", fmt.Errorf("create database %s: %w", name, err)
	}
	return s.url(name), nil
}

func (s *Server) exec(ctx context.Context, statement string) error {
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

func (s *Server) url(database string) string {
	u := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(superuser, s.password),
		Host:     s.Address(),
		Path:     database,
		RawQuery: "sslmode=disable",
	}
	return u.String()
}

// Address is the server's host and port.
func (s *Server) Address() string { return net.JoinHostPort(host, strconv.Itoa(s.port)) }

func (s *Server) data() string { return filepath.Join(s.dir, "data") }

func (s *Server) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(s.bin, program), args...)
	cmd.Dir = s.dir // the owner may be barred from our own
	s.owner.apply(cmd)
	return cmd
}

// freePort picks below the ephemeral range, so that no outgoing connection is
// given the port while the server is stopped.
func freePort() (int, error) {
	var err error
	for range 100 {
		port := 10000 + mathrand.IntN(10000)
		var listener net.Listener
		if listener, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port))); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

// startChild starts cmd and closes exited when it ends. It keeps the starting
// thread alive until then, because Linux ties the parent-death signal to it.
func startChild(cmd *exec.Cmd, exited chan<- struct{}) error {
	dieWithParent(cmd)
	started := make(chan error)
	go func() {
		defer close(exited)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // its log says why it ended
		}
	}()
	return <-started
}
