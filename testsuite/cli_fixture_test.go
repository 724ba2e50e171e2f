package testsuite

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

// cliQueues are a queue and its DLQ, which was filled with numbered envelopes.
type cliQueues struct {
	target, dlq *standin.Queue
	// ids are the DLQ's messages, and bodies what each should be once it is home.
	ids, bodies []string
}

// fill makes the queues NAME and NAME-dlq, with count dead letters. Every tenth is of the job Fax.
func (c *cli) fill(name string, count int) cliQueues {
	q := cliQueues{target: c.sqs.CreateQueue(name, standin.Settings{}), dlq: c.sqs.CreateQueue(name+"-dlq", standin.Settings{})}
	for n := range count {
		job := "Charge"
		if n%10 == 9 {
			job = "Fax"
		}
		head := fmt.Sprintf(`{"job":%q,"trace_id":"t%d","data":{"n":%[2]d},"meta":{"id":"m%[2]d","schema_version":1},"attempts":`, job, n)
		dead := fmt.Sprintf(`%s3,"dead_letter":{"reason":"failed","error":"timeout after %d ms","original_queue":%q}}`, head, n, name)
		q.ids = append(q.ids, q.dlq.Put(standin.Message{Body: dead, SentAt: time.Now().Add(-time.Hour)})...)
		q.bodies = append(q.bodies, head+"0}")
	}
	return q
}

func cliBodies(queue *standin.Queue) (bodies []string) {
	for _, m := range queue.Messages() {
		bodies = append(bodies, m.Body)
	}
	return bodies
}

// allHome requires that the DLQ is empty and every message has arrived, and returns the number of duplicates.
func (c *cli) allHome(q cliQueues) int {
	c.t.Helper()
	arrived := slices.Sorted(slices.Values(cliBodies(q.target)))
	total := len(arrived)
	arrived = slices.Compact(arrived)
	require.Equal(c.t, len(q.bodies), len(arrived), "distinct messages in the target")
	require.Equal(c.t, slices.Sorted(slices.Values(q.bodies)), arrived)
	require.Zero(c.t, q.dlq.Counts().Total(), "messages left in the DLQ")
	return total - len(arrived)
}

// untilSent waits until the target holds at least count messages.
func (c *cli) untilSent(q cliQueues, count int) {
	c.t.Helper()
	c.until(fmt.Sprintf("%d messages are sent", count), func() bool { return q.target.Counts().Total() >= count })
}

func (c *cli) calls(action standin.Action) int { return c.sqs.Stats().ByAction[action] }

// cliLinesWith returns the lines of output that have the text.
func cliLinesWith(output, text string) (lines string) {
	for line := range strings.Lines(output) {
		if strings.Contains(line, text) {
			lines += line
		}
	}
	return lines
}
