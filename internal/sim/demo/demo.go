// Package demo shows a whole redrive, with a pause and a crash, and checks its
// result. Only AWS is a stand-in: each step is a real command of the binary.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/fixture"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

const (
	// timeout is several times what the demo needs on a busy machine.
	timeout = 3 * time.Minute
	latency = 5 * time.Millisecond
	// exitSomeFailed is how a run ends that had to leave a message.
	exitSomeFailed = 3
)

// startArguments slow the run enough to watch, and shorten its recovery from the crash.
var startArguments = []string{"start", dlqName, "--bypass", "--rate", "400", "--lease", "10s"}

type demo struct {
	*shell
	*queues
	invoicing *invoicing
	// worker is the process that does the work.
	worker *process
}

// Run plays the demo with the redrive binary at the given path, and wraps its output to columns unless that is 0.
// It returns an error if a check fails. However it ends, it leaves no process and no file.
func Run(ctx context.Context, binary string, out io.Writer, columns int) (err error) {
	// A closed terminal or pipe must not end the process before it has cleaned up.
	ctx, stopListening := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGTERM)
	defer stopListening()
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the demo did not end within %s", timeout))
	defer cancel()

	stateDir, err := os.MkdirTemp("", "redrive-demo-")
	if err != nil {
		return fmt.Errorf("make the demo's state folder: %w; set TMPDIR to a folder that you can write", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(stateDir)) }()
	server, err := standin.Start()
	if err != nil {
		return err
	}
	defer server.Close()
	server.SetLatency(latency)

	env := append(fixture.Environ(stateDir, server.Env()), fmt.Sprint("REDRIVE_COLUMNS=", columns))
	d := &demo{shell: newShell(ctx, binary, env, out), queues: newQueues(server, time.Now())}
	d.invoicing = newInvoicing(server, time.Now())
	defer d.close()
	for _, step := range []func() error{d.look, d.begin, d.pause, d.crash, d.recover, d.redriveToFunction, d.check} {
		if err := step(); d.ctx.Err() != nil {
			return context.Cause(d.ctx)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) look() error {
	d.say("AWS is a stand-in on this machine; the commands, Temporal and the journal are\nreal. Which queue is in trouble?")
	if err := d.run("queues"); err != nil {
		return err
	}
	d.say("Scan it once, and ask the copy what failed.")
	if err := d.run("snapshot", dlqName, "--log", "orders"); err != nil {
		return err
	}
	if err := d.run("inspect", "log:orders"); err != nil {
		return err
	}
	d.say("The faults are fixed, but some of these cards were charged before the failure.\n" +
		"--bypass tells consumers not to do that again. First, the plan.")
	return d.start("start", dlqName, "--bypass", "--dry-run").wait(0, exitSomeFailed)
}

func (d *demo) begin() error {
	d.say("Now for real, slowly enough to watch.")
	d.worker = d.start(startArguments...)
	return d.awaitArrivals(len(d.expected) / 4)
}

func (d *demo) awaitArrivals(messages int) error {
	if err := d.server.WaitFor(d.worker.alive, func() bool { return d.arrived() >= messages }); err != nil {
		return d.worker.endedEarly()
	}
	return nil
}

func (d *demo) pause() error {
	d.say("Pause it, as if from another terminal.")
	if err := d.run("pause", dlqName); err != nil {
		return err
	}
	for {
		progress, err := d.progress()
		if err != nil {
			return err
		} else if progress.State == redrive.StatePaused {
			break
		} else if progress.State.Ended() {
			return d.worker.endedEarly()
		}
	}
	if err := d.run("status", dlqName); err != nil {
		return err
	}
	left := d.dlq.Counts()
	if left.InFlight > 0 {
		return fmt.Errorf("the paused run still hides %d messages", left.InFlight)
	}
	d.say("%d have arrived, %d wait in the DLQ, and none is hidden. Go on.", d.arrived(), left.Visible)
	return d.run("resume", dlqName)
}

// crash kills the worker at the worst moment: SQS has accepted a send, and the reply is on its way.
func (d *demo) crash() error {
	if err := d.awaitArrivals(len(d.expected) / 2); err != nil {
		return err
	}
	var kill sync.Once
	d.server.SetHook(func(_ context.Context, r standin.Request) standin.Verdict {
		if r.Action != standin.SendMessageBatch {
			return standin.Verdict{}
		}
		return standin.Verdict{After: func() { kill.Do(d.worker.kill) }}
	})
	<-d.worker.alive.Done()
	d.server.SetHook(nil)
	if d.worker.cmd.ProcessState.Success() || d.worker.cmd.ProcessState.ExitCode() == exitSomeFailed {
		return d.worker.endedEarly()
	}
	d.say("Pull the plug: SIGKILL to process %d, the worker and its Temporal server,\n"+
		"just after SQS accepted a batch and before the reply. %d have arrived.", d.worker.cmd.Process.Pid, d.arrived())
	return nil
}

func (d *demo) recover() error {
	d.say("The same command picks the run up where it was.")
	if err := d.start(startArguments...).wait(exitSomeFailed); err != nil {
		return err
	}
	d.say("One message could not go, and is still in the DLQ.")
	return d.run("report", dlqName, "--outcome", "failed")
}

func (d *demo) check() error {
	progress, err := d.progress()
	if err != nil {
		return err
	}
	d.say("A few new orders come in. A consumer with package bypass reads both queues.")
	var failures []error
	for _, c := range append(d.checks(d.consume(d.ctx), progress), d.invoicing.check()) {
		verdict := "ok    "
		if !c.holds {
			verdict, failures = "FAILED", append(failures, errors.New("a check failed: "+c.claim))
		}
		d.print("  " + verdict + " " + c.claim + "\n")
	}
	if len(failures) == 0 {
		d.say("Next, in an account of your own: redrive queues")
	}
	return errors.Join(failures...)
}
