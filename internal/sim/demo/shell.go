package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/redrive-sqs/redrive"
)

// shell runs the binary's commands, and writes them and their output as a transcript.
type shell struct {
	// ctx ends every process. A failure to write the transcript ends it.
	ctx    context.Context
	cancel context.CancelCauseFunc

	binary  string
	env     []string
	running sync.WaitGroup

	mu      sync.Mutex
	out     io.Writer
	started bool
}

func newShell(ctx context.Context, binary string, env []string, out io.Writer) *shell {
	s := &shell{binary: binary, env: env, out: out}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	return s
}

// close kills whatever still runs, and waits for it.
func (s *shell) close() {
	s.cancel(nil)
	s.running.Wait()
}

func (s *shell) print(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started {
		text, s.started = strings.TrimLeft(text, "\n"), true
	}
	if _, err := io.WriteString(s.out, text); err != nil {
		s.cancel(err)
	}
}

// say writes narration as a shell comment.
func (s *shell) say(format string, args ...any) {
	s.print("\n# " + strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\n# ") + "\n")
}

func (s *shell) command(args []string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, s.binary, args...)
	cmd.Env = s.env
	return cmd
}

// process is a command that was started.
type process struct {
	cmd  *exec.Cmd
	line string
	// alive ends, with the result of waiting as its cause, once all the output is written.
	alive context.Context
}

// start echoes a command and starts it. A failure to start is returned by wait.
func (s *shell) start(args ...string) *process {
	alive, end := context.WithCancelCause(context.Background())
	p := &process{cmd: s.command(args), line: "redrive " + strings.Join(args, " "), alive: alive}
	output := &lineWriter{print: s.print}
	p.cmd.Stdout, p.cmd.Stderr = output, output
	s.print("$ " + p.line + "\n")
	if err := p.cmd.Start(); err != nil {
		end(err)
		return p
	}
	s.running.Go(func() { end(p.cmd.Wait()) })
	return p
}

func (s *shell) run(args ...string) error { return s.start(args...).wait(0) }

// progress asks for the run's status, outside the transcript.
func (s *shell) progress() (progress redrive.Progress, err error) {
	var complaint bytes.Buffer
	cmd := s.command([]string{"status", dlqName, "--json"})
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, &progress)
	}
	if err != nil {
		return progress, fmt.Errorf("redrive status: %w\n%s", err, &complaint)
	}
	return progress, nil
}

// wait fails unless the process exits with one of the codes.
func (p *process) wait(codes ...int) error {
	<-p.alive.Done()
	if p.cmd.ProcessState == nil {
		return fmt.Errorf("%s: %w", p.line, context.Cause(p.alive))
	}
	if !slices.Contains(codes, p.cmd.ProcessState.ExitCode()) {
		return fmt.Errorf("%s: unexpected %s", p.line, p.cmd.ProcessState)
	}
	return nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.alive.Done()
}

func (p *process) endedEarly() error {
	return errors.Join(errors.New("the run ended before the demo could interrupt it"), p.wait())
}

// lineWriter passes on whole lines, so that those of two processes do not mix.
type lineWriter struct {
	print   func(string)
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.partial = append(w.partial, data...)
	if whole := bytes.LastIndexByte(w.partial, '\n') + 1; whole > 0 {
		w.print(string(w.partial[:whole]))
		w.partial = w.partial[whole:]
	}
	return len(data), nil
}
