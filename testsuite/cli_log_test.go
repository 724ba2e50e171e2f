package testsuite

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/internal/testkit"
	"github.com/redrive-sqs/redrive/transport"
)

// cliEntry is a line of `log show --json`.
type cliEntry struct {
	ID         string            `json:"id"`
	MessageID  string            `json:"message_id"`
	Body       string            `json:"body"`
	Attributes transport.Headers `json:"attributes"`
	Group      string            `json:"group"`
}

func TestCLIShowsTrimsAndDeletesALog(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	const hostile = "{\"n\": 9007199254740993, \"text\": \"\u009b2J\"}\n"
	ids := c.sqs.CreateQueue("tap.fifo", standin.Settings{}).Put(
		standin.Message{Group: "g", Body: hostile, Headers: transport.Headers{"raw": {Type: "Binary.png", Value: "\x00\xff"}}},
		standin.Message{Group: "g", Body: `{"n": 2}`}, standin.Message{Group: "g", Body: `{"n": 3}`})
	c.ok("record", "tap.fifo", "--log", "events", "--until-empty", "--max-age", "2w", "--yes")
	show := func(args ...string) (shown []string) {
		for _, entry := range cliJSONLines[cliEntry](c.ok(append([]string{"log", "show", "events", "--json"}, args...)...)) {
			shown = append(shown, entry.ID)
		}
		return shown
	}

	assert.Equal(t, []cliEntry{{"1", ids[0], hostile, transport.Headers{"raw": {Type: "Binary.png", Value: "AP8="}}, "g"}},
		cliJSONLines[cliEntry](c.ok("log", "show", "events", "--json", "--max", "1")))
	assert.NotContains(t, c.ok("log", "show", "events").stdout, "\u009b")
	assert.Equal(t, []string{"2", "3"}, show("--after", "1"))
	assert.Equal(t, []string{"3"}, show("--select", ".body.n == 3"))
	assert.Equal(t, []string{"2"}, show("--id", "2"))
	assert.Empty(t, show("--from", "now"))
	assert.Contains(t, c.run("log", "show", "events", "--after", "9").exits(1).stderr, "no entry 9")

	c.ok("log", "limit", "events", "--max-bytes", "1MiB")
	assert.Regexp(t, `events +3 +1-3 .* 14d +1\.0 MiB`, c.ok("log", "list").stdout)

	target := c.sqs.CreateQueue("audit", standin.Settings{})
	replay := []string{"replay", "events", "--to", "audit", "--cursor", "audit", "--start", "all"}
	c.ok(replay...)
	assert.Equal(t, 3, target.Counts().Total())
	assert.Regexp(t, `events +audit +3 +0\n`, c.ok("cursor", "list").stdout)
	again := c.ok(replay...)
	assert.Equal(t, "note: the cursor \"audit\" exists, so start is ignored; `redrive cursor seek` moves it\n",
		cliLinesWith(again.stdout+again.stderr, "start is ignored"))
	c.ok("cursor", "seek", "events", "audit", "--to-time", "1h")
	assert.Regexp(t, `events +audit +0 +3\n`, c.ok("cursor", "list", "events").stdout)
	assert.Contains(t, c.run("cursor", "seek", "events", "nobody", "--to-end").exits(1).stderr, `"nobody" does not exist`)
	c.ok("cursor", "delete", "events", "audit")
	assert.Equal(t, "[]\n", c.ok("cursor", "list", "--json").stdout)

	assert.Contains(t, c.run("log", "trim", "events", "--older-than", "now").exits(2).stderr, "deletes 3 of the 3 entries")
	assert.Contains(t, c.run("log", "delete", "events").exits(2).stderr, "--yes")
	assert.Contains(t, c.run(append(replay, "--purge-target")...).exits(2).stderr, "about 3 messages; whatever is not in the log is gone for good")
	assert.JSONEq(t, `{"deleted": 0}`, c.ok("log", "trim", "events", "--older-than", "1h", "--yes", "--json").stdout)
	assert.JSONEq(t, `{"deleted": 3}`, c.ok("log", "trim", "events", "--older-than", "now", "--yes", "--json").stdout)
	c.ok("log", "delete", "events", "--yes")
	assert.Equal(t, "[]\n", c.ok("log", "list", "--json").stdout)
}

func TestCLIReplacesAndWithdrawsAReplay(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	c := newCLI(t)
	q := c.fill("orders", 200)
	c.ok("discard", "orders-dlq", "--log", "events", "--yes")
	q.target.Configure(standin.Settings{DeadLetterARN: q.dlq.ARN, MaxReceives: 1000})
	replay := []string{"replay", "events", "--to", "orders", "--rate", "5", "--window", "0"}
	first := c.start(replay...)
	c.untilSent(q, 1)

	assert.Contains(t, c.run(replay...).exits(1).stderr, "--replace")
	second := c.start(append(replay, "--replace")...)
	first.wait().exits(4)
	second.says("running: ")
	c.untilSent(q, q.target.Counts().Total()+10)
	second.kill()
	ofFirst := cliJSON[[]redrive.Progress](c.ok("list", "--json"))[1].Redriven
	c.sqs.ResetStats()

	assert.Contains(t, c.run("cancel", "orders", "--withdraw", "--yes").exits(1).stderr, "--accept-receive-count")
	assert.Contains(t, c.run("cancel", "orders", "--withdraw", "--accept-receive-count").exits(2).stderr, "--yes")
	p := c.ok("cancel", "orders", "--withdraw", "--accept-receive-count", "--yes", "--json").progress()

	assert.Equal(t, redrive.StateCancelled, p.State)
	require.NotNil(t, p.Withdrawal)
	assert.GreaterOrEqual(t, p.Withdrawal.Withdrawn, 5)
	assert.Equal(t, standin.Counts{Visible: ofFirst}, q.target.Counts(), "the first replay's messages stay")
	assert.Zero(t, c.calls(standin.SendMessageBatch))
}
