package testsuite

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/redrive-sqs/redrive/internal/testkit"
)

func TestCLIFailsARunawayProgramWithinAGibibyte(t *testing.T) {
	testkit.Long(t)
	const doubling = `("x" | until(false; . + .))`
	for name, args := range map[string][]string{
		"transform": {"start", "orders-dlq", "--transform", ".body = " + doubling},
		"select":    {"start", "orders-dlq", "--select", `[repeat("x" * 16000000)] == []`},
		"group_by":  {"inspect", "orders-dlq", "--group-by", doubling},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCLI(t)
			q := c.fill("orders", 60)
			p := c.start(args...)
			result := p.wait().exits(1)
			assert.Contains(t, result.stdout+result.stderr, name+" passed its limit of time or memory on 5 messages in a row")
			assert.Equal(t, 60, q.dlq.Counts().Visible)
			assert.Zero(t, q.target.Counts().Total())
			peakMiB := p.command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
			t.Logf("peak RSS: %d MiB", peakMiB)
			assert.Less(t, int(peakMiB), 1024)
		})
	}
}
