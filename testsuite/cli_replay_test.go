package testsuite

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/internal/testkit"
)

// cliCursor is an element of `cursor list --json`.
type cliCursor struct {
	Name     string `json:"name"`
	Position string `json:"position"`
	Lag      int    `json:"lag"`
}

func (c *cli) loggedBodies(log string) (bodies []string) {
	c.t.Helper()
	for _, entry := range cliJSONLines[cliEntry](c.ok("log", "show", log, "--json")) {
		bodies = append(bodies, entry.Body)
	}
	return bodies
}

func TestCLICursorsAreIndependentAndCanBeMovedBack(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	for _, database := range []string{"SQLite", "PostgreSQL"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			c := newCLI(t)
			if database == "PostgreSQL" {
				c = c.with("REDRIVE_JOURNAL=" + testkit.StartPostgres(t).NewDatabase(t))
			}
			tap := c.sqs.CreateQueue("tap.fifo", standin.Settings{})
			for _, body := range eventBodies(1, 4) {
				tap.Put(standin.Message{Body: body, Group: "events"})
			}
			c.sqs.CreateQueue("live.fifo", standin.Settings{})
			c.sqs.CreateQueue("audit.fifo", standin.Settings{})
			read := func(cursor string, flags ...string) []string {
				c.ok(append([]string{"replay", "events", "--to", cursor + ".fifo", "--cursor", cursor}, flags...)...)
				return consumeBodies(c.sqs.Queue(cursor + ".fifo"))
			}

			c.ok("record", "tap.fifo", "--log", "events", "--until-empty", "--yes")

			assert.Zero(t, tap.Counts().Total())
			assert.Equal(t, eventBodies(1, 4), read("live", "--start", "all"))
			assert.Equal(t, eventBodies(1, 4), read("audit", "--start", "all"))
			assert.Empty(t, read("audit", "--start", "all"))

			assert.Contains(t, c.run("cursor", "seek", "events", "live").exits(2).stderr, "one of --to-time and --to-end")
			c.ok("cursor", "seek", "events", "live", "--to-time", "1h")

			assert.Equal(t, []cliCursor{{"audit", "4", 0}, {"live", "0", 4}}, cliJSON[[]cliCursor](c.ok("cursor", "list", "--json")))
			assert.Equal(t, eventBodies(1, 4), read("live"))
			assert.Empty(t, read("audit"))
			assert.Equal(t, eventBodies(1, 4), c.loggedBodies("events"))

			c.ok("cursor", "seek", "events", "live", "--to-time", "1h")
			assert.Equal(t, cliCursor{"live", "4", 0}, cliJSON[cliCursor](c.ok("cursor", "seek", "events", "live", "--to-end", "--json")))
		})
	}
}

func TestCLIRecordingAndReplaySurviveSIGKILL(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	const total, concurrency = 1500, 4
	all := slices.Sorted(slices.Values(eventBodies(1, total)))
	for name, points := range map[string]struct {
		recordAction standin.Action
		afterActing  bool
		suffix       string
		replayFlags  []string
	}{
		"after a receive and after a send":           {standin.ReceiveMessage, true, "", nil},
		"before a delete and before a cursor's send": {standin.DeleteMessageBatch, false, "", []string{"--cursor", "c", "--start", "all"}},
		"after a delete and after a FIFO send":       {standin.DeleteMessageBatch, true, ".fifo", []string{"--cursor", "c", "--start", "all"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCLI(t)
			tap, target := c.sqs.CreateQueue("tap"+points.suffix, standin.Settings{}), c.sqs.CreateQueue("target"+points.suffix, standin.Settings{})
			putEvents(tap, 1, total)
			common := []string{"--lease", "4s", "--concurrency", fmt.Sprint(concurrency), "--yes", "--json"}
			record := slices.Concat([]string{"record", tap.Name, "--log", "events", "--until-empty"}, common)
			replay := slices.Concat([]string{"replay", "events", "--to", target.Name, "--window", "0"}, points.replayFlags, common)

			c.killAt(points.recordAction, 60, points.afterActing, record...)
			recorded := c.ok(record...).progress()

			assert.Equal(t, []int{total, total}, []int{recorded.Scanned, recorded.Redriven})
			assert.Zero(t, tap.Counts().Total())
			require.Equal(t, all, slices.Sorted(slices.Values(c.loggedBodies("events"))), "each is logged once")

			c.killAt(standin.SendMessageBatch, 60, points.afterActing, replay...)
			p := c.ok(replay...).progress()

			arrived := slices.Sorted(slices.Values(cliBodies(target)))
			assert.LessOrEqual(t, len(arrived)-total, p.Uncertain)
			assert.Equal(t, all, slices.Compact(arrived))
			assert.Equal(t, redrive.Counts{
				Scanned: total, Redriven: total, Uncertain: p.Uncertain, Causes: map[string]int{}, Targets: map[string]int{target.Name: total},
			}, p.Counts)
			assert.Positive(t, p.Uncertain, "a send was cut off")
			assert.LessOrEqual(t, p.Uncertain, 20*concurrency)
			if points.replayFlags != nil {
				assert.Equal(t, []cliCursor{{"c", fmt.Sprint(total), 0}}, cliJSON[[]cliCursor](c.ok("cursor", "list", "--json")))
			}
			if points.suffix == ".fifo" {
				requireEventsInGroupOrder(t, target.Messages(), 1, total)
			}
		})
	}
}

func TestCLIForceEndsAReplayAndLeavesWhatItSent(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	c := newCLI(t)
	q := c.fill("orders", 30)
	c.ok("discard", "orders-dlq", "--log", "events", "--yes")
	replay := c.start("replay", "events", "--to", "orders", "--window", "10")
	replay.says("waiting for the consumer")

	assert.Contains(t, c.run("cancel", "orders", "--force", "--withdraw").exits(2).stderr, "give one")
	p := c.ok("cancel", "orders", "--force", "--json").progress()

	assert.Equal(t, redrive.StateCancelled, p.State)
	replay.wait().exits(4)
	assert.Equal(t, standin.Counts{Visible: 10}, q.target.Counts())
	assert.Equal(t, 30, c.ok("replay", "events", "--to", "orders", "--json").progress().Redriven, "the target is free again")
}
