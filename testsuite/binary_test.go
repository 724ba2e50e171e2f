package testsuite

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

// binaryPatience bounds every wait on a process. It is long, for a busy machine.
const binaryPatience = 3 * time.Minute

var binaryDir string

// binaryPath is $REDRIVE_TEST_BINARY, or else a build that all tests share.
var binaryPath = sync.OnceValues(func() (_ string, err error) {
	if prebuilt := os.Getenv("REDRIVE_TEST_BINARY"); prebuilt != "" {
		return prebuilt, nil
	}
	if binaryDir, err = os.MkdirTemp("", "redrive-binary"); err != nil {
		return "", err
	}
	// Without debug information the link is much faster. Given a folder, the build names the file as the system requires.
	if output, err := exec.Command("go", "build", "-ldflags=-w", "-o", binaryDir, "../cmd/redrive").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the binary: %w\n%s", err, output)
	}
	return exec.LookPath(filepath.Join(binaryDir, "redrive"))
})

// removeBinary is for TestMain to call at the end.
func removeBinary() {
	if binaryDir != "" {
		_ = os.RemoveAll(binaryDir) // It is in the system's temporary folder.
	}
}

// cli is one user's machine: a state folder and an environment that reaches
// only the stand-in. With no TEMPORAL_ADDRESS it is in embedded mode.
type cli struct {
	t        *testing.T
	sqs      *standin.Server
	stateDir string
	env      []string
	// binary is the program to run, if it is not today's.
	binary string
}

// newCLI starts a stand-in of its own.
func newCLI(t *testing.T) *cli {
	t.Helper()
	sqs, err := standin.Start()
	require.NoError(t, err)
	t.Cleanup(sqs.Close)
	return cliOn(t, sqs)
}

func cliOn(t *testing.T, sqs *standin.Server) *cli {
	t.Helper()
	home := t.TempDir()
	c := &cli{t: t, sqs: sqs, stateDir: filepath.Join(home, "state")}
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "AWS_") || strings.HasPrefix(variable, "TEMPORAL_") || strings.HasPrefix(variable, "REDRIVE_")
	})
	c.env = slices.Concat(inherited, sqs.Env(), []string{
		"REDRIVE_STATE_DIR=" + c.stateDir, "TEMPORAL_CONFIG_FILE=" + filepath.Join(home, "no-temporal.toml"), "TZ=UTC",
	})
	return c
}

// with returns the same machine with more variables, each NAME=VALUE.
func (c *cli) with(variables ...string) *cli {
	changed := *c
	changed.env = slices.Concat(c.env, variables)
	return &changed
}

// cliResult is how a command ended. The code of one that was killed is -1.
type cliResult struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

// exits requires the exit code.
func (r cliResult) exits(code int) cliResult {
	r.t.Helper()
	require.Equal(r.t, code, r.code, "exit code\nstdout:\n%s\nstderr:\n%s", r.stdout, r.stderr)
	return r
}

// progress reads the output of --json.
func (r cliResult) progress() redrive.Progress {
	r.t.Helper()
	return cliJSON[redrive.Progress](r)
}

// cliJSON requires that standard output is one JSON value.
func cliJSON[T any](r cliResult) (value T) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.stdout), &value), "stdout:\n%s\nstderr:\n%s", r.stdout, r.stderr)
	return value
}

// cliJSONLines requires that each line of standard output is one.
func cliJSONLines[T any](r cliResult) (values []T) {
	r.t.Helper()
	for line := range strings.Lines(r.stdout) {
		values = append(values, cliJSON[T](cliResult{t: r.t, stdout: line}))
	}
	return values
}

// run runs a command to its end.
func (c *cli) run(args ...string) cliResult {
	c.t.Helper()
	return c.start(args...).wait()
}

// ok is run for a command that must exit 0.
func (c *cli) ok(args ...string) cliResult {
	c.t.Helper()
	return c.run(args...).exits(0)
}

// until waits for a state of the stand-in.
func (c *cli) until(what string, done func() bool) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), binaryPatience)
	defer cancel()
	require.NoError(c.t, c.sqs.WaitFor(ctx, done), "waiting until %s", what)
}

// untilStatus asks `status` until done accepts the answer.
func (c *cli) untilStatus(run string, done func(redrive.Progress) bool) redrive.Progress {
	c.t.Helper()
	for limit := time.Now().Add(binaryPatience); ; time.Sleep(100 * time.Millisecond) {
		result := c.run("status", run, "--json")
		if result.code == 0 && done(result.progress()) {
			return result.progress()
		}
		require.True(c.t, time.Now().Before(limit), "the status stayed:\n%s%s", result.stdout, result.stderr)
	}
}

// cliProcess is a running command. It is killed when its test ends.
type cliProcess struct {
	t              *testing.T
	command        *exec.Cmd
	stdout, stderr cliOutput
	exited         chan struct{}
}

// start runs a command in the background, with no terminal.
func (c *cli) start(args ...string) *cliProcess {
	c.t.Helper()
	return c.startWith(func(*exec.Cmd) {}, args...)
}

func (c *cli) startWith(adjust func(*exec.Cmd), args ...string) *cliProcess {
	c.t.Helper()
	path, err := binaryPath()
	require.NoError(c.t, err)
	p := &cliProcess{t: c.t, command: exec.Command(cmp.Or(c.binary, path), args...), exited: make(chan struct{})}
	p.command.Env, p.command.Stdout, p.command.Stderr = c.env, &p.stdout, &p.stderr
	adjust(p.command)
	require.NoError(c.t, p.command.Start())
	go func() {
		_ = p.command.Wait() // The exit code tells.
		close(p.exited)
	}()
	c.t.Cleanup(p.kill)
	return p
}

// kill sends SIGKILL and waits for the exit. Any goroutine may call it, a hook too.
func (p *cliProcess) kill() {
	_ = p.command.Process.Kill() // It may have exited.
	<-p.exited
}

func (p *cliProcess) signal(signal os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.command.Process.Signal(signal), "stderr:\n%s", &p.stderr)
}

func (p *cliProcess) wait() cliResult {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(binaryPatience):
		p.t.Fatalf("%q did not exit\nstdout:\n%s\nstderr:\n%s", p.command.Args[1:], &p.stdout, &p.stderr)
	}
	return cliResult{p.t, p.command.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

// says waits for text on standard error, and returns the line that has it.
func (p *cliProcess) says(text string) string {
	p.t.Helper()
	limit := time.After(binaryPatience)
	for exited := false; ; {
		output, grown := p.stderr.watch()
		for line := range strings.Lines(output) {
			if strings.Contains(line, text) {
				return line
			}
		}
		require.False(p.t, exited, "%q exited without saying %q\nstdout:\n%s\nstderr:\n%s", p.command.Args[1:], text, &p.stdout, output)
		select {
		case <-grown:
		case <-p.exited:
			exited = true
		case <-limit:
			p.t.Fatalf("%q did not say %q\nstderr:\n%s", p.command.Args[1:], text, output)
		}
	}
}

// cliReady is what `worker` and `serve` log once they work.
type cliReady struct {
	JournalID       string `json:"journal_id"`
	TaskQueue       string `json:"task_queue"`
	Listen          string `json:"listen"`
	TemporalAddress string `json:"temporal_address"`
	UI              string `json:"ui"`
}

// ready waits until a `worker` or a `serve` works.
func (p *cliProcess) ready() cliReady {
	p.t.Helper()
	return cliJSON[cliReady](cliResult{t: p.t, stdout: p.says(`"msg":"Ready."`)})
}

// serve starts `redrive serve`, and waits until it works.
func (c *cli) serve(args ...string) *cliProcess {
	c.t.Helper()
	p := c.start(append([]string{"serve", "--ui-address", "127.0.0.1:0"}, args...)...)
	p.ready()
	return p
}

// cliOutput collects a stream, and can be read while it is written.
type cliOutput struct {
	mu    sync.Mutex
	text  bytes.Buffer
	grown chan struct{}
}

func (o *cliOutput) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.grown != nil {
		close(o.grown)
		o.grown = nil
	}
	return o.text.Write(data)
}

// watch returns the text so far, and a channel that closes when there is more.
func (o *cliOutput) watch() (string, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.grown == nil {
		o.grown = make(chan struct{})
	}
	return o.text.String(), o.grown
}

func (o *cliOutput) String() string {
	text, _ := o.watch()
	return text
}
