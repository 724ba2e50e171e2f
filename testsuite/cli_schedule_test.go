package testsuite

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

func TestCLISaysWhichQueuesASchedulePassesOver(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	busy := c.fill("busy", 200)
	c.sqs.CreateQueue("live", standin.Settings{DeadLetterARN: busy.dlq.ARN, MaxReceives: 3})
	c.serve()
	c.ok("start", "busy-dlq", "--rate", "0.1", "--detach")

	created := c.ok("schedule", "create", "nightly", "--dlq", "*", "--exclude", "busy", "--cron", distantCron())
	assert.Contains(t, created.stderr, "live is passed over")
	assert.Contains(t, created.stdout, "1 queue:\n  busy-dlq\n")
	c.ok("schedule", "trigger", "nightly", "--wait")

	var listed string
	require.Eventually(t, func() bool {
		listed = c.run("schedule", "list").stdout
		return strings.Contains(listed, "completed")
	}, binaryPatience, 100*time.Millisecond)
	assert.Regexp(t, "passed over, as other runs have them: busy-dlq; passed over as work queues.*: live", listed)
}
