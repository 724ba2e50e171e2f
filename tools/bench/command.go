package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/fixture"
)

// profileVariable names the file to which the binary writes a CPU profile.
const profileVariable = "REDRIVE_CPU_PROFILE"

// command is one run of the binary.
type command struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// command inherits the environment, but for what could lead it to a real service.
func (t *trial) command(ctx context.Context, env []string, args ...string) *command {
	c := &command{Cmd: exec.CommandContext(ctx, t.binary, args...)}
	c.Stdout, c.Stderr = &c.stdout, &c.stderr
	c.Env = slices.Concat(fixture.Environ(t.stateDir, t.endpoint.Env), []string{profileVariable + "=" + os.Getenv(profileVariable)}, env)
	return c
}

type result struct {
	progress redrive.Progress
	began    time.Time
	took     time.Duration
	peakMiB  float64
}

// move runs the command, which must complete and count exactly that many messages.
func (c *command) move(messages int) (result, error) {
	end := result{began: time.Now()}
	if err := c.Run(); err != nil {
		return end, c.failure(err)
	}
	end.took, end.peakMiB = time.Since(end.began), peakMiB(c.ProcessState)
	if err := json.Unmarshal(c.stdout.Bytes(), &end.progress); err != nil {
		return end, c.failure(err)
	}
	if p := end.progress; p.State != redrive.StateCompleted || p.Scanned != messages || p.Redriven != messages {
		return end, c.failure(fmt.Errorf("it did not count %d messages", messages))
	}
	return end, nil
}

// failure adds the command and the last of its output to err.
func (c *command) failure(err error) error {
	const shown = 2000
	output := c.stderr.String() + c.stdout.String()
	return fmt.Errorf("redrive %s: %w\n%s", strings.Join(c.Args[1:], " "), err, output[max(len(output)-shown, 0):])
}
