package testsuite

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/testkit"
)

// startPiped sends a command's output and errors into a pipe, and returns the call that closes its reading end.
func (c *cli) startPiped(adjust func(*exec.Cmd), args ...string) (p *cliProcess, closePipe func()) {
	c.t.Helper()
	reader, writer, err := os.Pipe()
	require.NoError(c.t, err)
	p = c.startWith(func(command *exec.Cmd) {
		command.Stdout, command.Stderr = writer, writer
		adjust(command)
	}, args...)
	require.NoError(c.t, writer.Close())
	// The cleanup also keeps the garbage collector from closing the pipe early.
	c.t.Cleanup(func() { _ = reader.Close() })
	return p, func() { require.NoError(c.t, reader.Close()) }
}

func TestCLIPausesWhenItsSessionDrops(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	// If the tests run under nohup, a child would ignore hang-ups too. It does not inherit a caught signal.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	for name, drop := range map[string]func(p *cliProcess, closePipe func()){
		"hang-up": func(p *cliProcess, _ func()) {
			p.signal(syscall.SIGHUP)
			p.signal(syscall.SIGHUP)
		},
		"closed pipe": func(_ *cliProcess, closePipe func()) { closePipe() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCLI(t)
			q := c.fill("orders", 2000)
			p, closePipe := c.startPiped(func(*exec.Cmd) {}, "start", "orders-dlq", "--rate", "20", "--json")
			c.untilSent(q, 1)

			drop(p, closePipe)

			p.wait().exits(130)
			assert.Zero(t, q.dlq.Counts().InFlight)
			status := c.ok("status", "orders-dlq", "--json").progress()
			assert.Equal(t, redrive.StatePaused, status.State)
			assert.Equal(t, q.target.Counts().Total(), status.Redriven)
		})
	}
}

func TestCLIGoesOnUnderNohup(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	nohup, err := exec.LookPath("nohup")
	require.NoError(t, err)
	c := newCLI(t)
	q := c.fill("orders", 60)
	p, closePipe := c.startPiped(func(command *exec.Cmd) {
		command.Path, command.Args = nohup, append([]string{nohup}, command.Args...)
	}, "start", "orders-dlq", "--rate", "20")
	c.untilSent(q, 1)

	p.signal(syscall.SIGHUP)
	closePipe()

	p.wait().exits(0)
	assert.Zero(t, c.allHome(q))
}
