package testsuite

import (
	"context"
	"os"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/internal/testkit"
)

// killAt runs a command, and kills it in its nth request of an action: before
// the stand-in acts on it, or after and before the reply.
func (c *cli) killAt(action standin.Action, nth int64, afterActing bool, args ...string) {
	c.t.Helper()
	reached, dead := make(chan struct{}), make(chan struct{})
	hang := func() {
		close(reached)
		<-dead
	}
	var seen atomic.Int64
	c.sqs.SetHook(func(_ context.Context, r standin.Request) standin.Verdict {
		switch {
		case r.Action != action || seen.Add(1) != nth:
			return standin.Verdict{}
		case afterActing:
			return standin.Verdict{After: hang}
		}
		hang()
		return standin.Verdict{Fail: standin.Throttled}
	})
	defer c.sqs.SetHook(nil)
	p := c.start(args...)
	select {
	case <-reached:
	case <-p.exited:
	}
	p.kill()
	close(dead)
	p.wait().exits(-1)
	c.until("the dead process's requests are over", func() bool { return c.sqs.Stats().InFlight == 0 })
}

func TestCLISurvivesSIGKILLAtEveryStep(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	const total, concurrency = 3000, 4
	for name, point := range map[string]struct {
		action      standin.Action
		afterActing bool
	}{
		"in a receive":   {standin.ReceiveMessage, true},
		"before a send":  {standin.SendMessageBatch, false},
		"after a send":   {standin.SendMessageBatch, true},
		"in a delete":    {standin.DeleteMessageBatch, false},
		"after a delete": {standin.DeleteMessageBatch, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCLI(t)
			q := c.fill("orders", total)
			command := []string{"start", "orders-dlq", "--lease", "4s", "--concurrency", "4", "--json"}

			c.killAt(point.action, 120, point.afterActing, command...)
			p := c.ok(command...).progress()

			duplicates := c.allHome(q)
			assert.Equal(t, redrive.StateCompleted, p.State)
			assert.Equal(t, redrive.Counts{
				Scanned: total, Redriven: total, Uncertain: p.Uncertain, Causes: map[string]int{}, Targets: map[string]int{"orders": total},
			}, p.Counts)
			assert.LessOrEqual(t, duplicates, p.Uncertain)
			assert.LessOrEqual(t, p.Uncertain, 20*concurrency)
			if point.action == standin.SendMessageBatch {
				assert.Positive(t, p.Uncertain, "a send was cut off")
			}
		})
	}
}

func TestCLIPausesOnCtrlCAndGoesOnOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	q := c.fill("orders", 400)
	command := []string{"start", "orders-dlq", "--rate", "20"}
	first := c.start(command...)
	c.untilSent(q, 10)

	first.signal(os.Interrupt)

	assert.Contains(t, first.wait().exits(130).stderr, "`redrive resume orders-dlq`")
	sent := q.target.Counts().Total()
	assert.Equal(t, standin.Counts{Visible: 400 - sent}, q.dlq.Counts(), "nothing stays hidden")
	status := c.ok("status", "orders-dlq", "--json").progress()
	assert.Equal(t, redrive.StatePaused, status.State)
	assert.Equal(t, map[string]int{"orders": sent}, status.Targets)

	refused := c.run("start", "orders-dlq", "--rate", "20", "--bypass").exits(1)
	assert.Contains(t, refused.stderr, "bypass is unset, not true")
	otherAccount := newCLI(t).sqs.Env()
	assert.Contains(t, c.with(otherAccount...).run("resume", "orders-dlq").exits(1).stderr, "bound to "+q.dlq.ARN)
	require.Equal(t, sent, q.target.Counts().Total())

	second := c.start(command...)
	c.untilSent(q, sent+10)
	second.signal(syscall.SIGTERM)
	second.wait().exits(130)

	c.ok("rate", "orders-dlq", "0")
	assert.Contains(t, c.ok("resume", "orders-dlq").stdout, "completed: 400 scanned, 400 redriven, 0 skipped, 0 failed")
	assert.Zero(t, c.allHome(q))
}

func TestCLISecondCtrlCExitsAtOnce(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.fill("orders", 10)
	c.sqs.SetHook(func(ctx context.Context, r standin.Request) standin.Verdict {
		if r.Action == standin.SendMessageBatch {
			<-ctx.Done()
		}
		return standin.Verdict{}
	})
	p := c.start("start", "orders-dlq")
	c.until("a send hangs", func() bool { return c.calls(standin.SendMessageBatch) > 0 })

	p.signal(os.Interrupt)
	p.says("Pausing")
	p.signal(os.Interrupt)

	assert.Empty(t, p.wait().exits(130).stdout, "it did not wait for the run to rest")
}

func TestCLIControlsSendNothingOfAnInterruptedRun(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	for verb, state := range map[string]redrive.State{"cancel": redrive.StateCancelled, "pause": redrive.StatePaused} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			c := newCLI(t)
			q := c.fill("orders", 1000)
			// With one page, no receive is under way at the kill: that would hide its messages for a lease.
			c.killAt(standin.SendMessageBatch, 4, false, "start", "orders-dlq", "--concurrency", "1", "--max", "60")
			c.sqs.ResetStats()

			status := c.ok("status", "orders-dlq", "--json").progress()
			assert.Equal(t, redrive.StateRunning, status.State)
			assert.Contains(t, status.Note, "interrupted")
			assert.Contains(t, c.ok("list").stdout, "interrupted")
			c.ok("report", "orders-dlq")
			c.ok("rate", "orders-dlq", "500")
			assert.Zero(t, c.sqs.Stats().Total-c.calls(standin.GetCallerIdentity), "these do not touch SQS")

			p := c.ok(verb, "orders-dlq", "--json").progress()

			assert.Equal(t, state, p.State)
			assert.Zero(t, c.calls(standin.SendMessageBatch)+c.calls(standin.ReceiveMessage))
			assert.Equal(t, 30, q.target.Counts().Total())
			assert.Equal(t, standin.Counts{Visible: 1000 - p.Redriven}, q.dlq.Counts())
			assert.GreaterOrEqual(t, p.Redriven+p.Uncertain, 30)
		})
	}
}

func TestCLIRunsSideBySideAndOutlivesTheServersHost(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	c := newCLI(t)
	short, long := c.fill("short", 200), c.fill("long", 2000)
	var strangers atomic.Int64
	c.sqs.SetHook(func(_ context.Context, r standin.Request) standin.Verdict {
		if ofLong := r.Queue == "long" || r.Queue == "long-dlq"; r.Action != standin.GetCallerIdentity && ofLong != (r.AccessKey == "second") {
			strangers.Add(1)
		}
		return standin.Verdict{}
	})
	first := c.start("start", "short-dlq", "--rate", "2")
	c.untilSent(short, 1)
	second := c.with("AWS_ACCESS_KEY_ID=second").start("start", "long-dlq", "--rate", "10", "--json")
	c.untilSent(long, 1)

	c.ok("rate", "short-dlq", "0")
	first.wait().exits(0)
	c.ok("rate", "long-dlq", "0")

	assert.Equal(t, 2000, second.wait().exits(0).progress().Redriven)
	assert.Zero(t, c.allHome(short))
	assert.Zero(t, c.allHome(long))
	assert.Zero(t, strangers.Load(), "each run keeps to its own credentials")
}

func TestCLIFollowsThroughAPauseAndExitsFourOnCancel(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	for _, cancel := range [][]string{{"cancel", "orders-dlq"}, {"cancel", "orders-dlq", "--force"}} {
		t.Run(cancel[len(cancel)-1], func(t *testing.T) {
			t.Parallel()
			c := newCLI(t)
			q := c.fill("orders", 2000)
			p := c.start("start", "orders-dlq", "--rate", "10", "--json")
			c.untilSent(q, 1)
			onlooker := c.start("start", "orders-dlq", "--rate", "10")
			onlooker.says("already under way")

			c.ok("pause", "orders-dlq")
			p.says("paused: ")
			paused := q.target.Counts().Total()
			c.ok("resume", "orders-dlq")
			c.untilSent(q, paused+1)
			c.ok(cancel...)

			progress := p.wait().exits(4).progress()
			onlooker.wait().exits(4)
			assert.Equal(t, redrive.StateCancelled, progress.State)
			assert.Equal(t, q.target.Counts().Total(), progress.Redriven)
			assert.Equal(t, 2000-progress.Redriven, q.dlq.Counts().Total())
		})
	}
}
