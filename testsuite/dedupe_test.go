package testsuite

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/internal/testkit"
)

// distinctKeys counts the values of data.n modulo keys.
func distinctKeys(bodies []string, keys int64) int {
	seen := map[int64]bool{}
	for _, body := range bodies {
		seen[gjson.Get(body, "data.n").Int()%keys] = true
	}
	return len(seen)
}

// smallPagesDedupedBy takes 64 messages a page.
func smallPagesDedupedBy(program string) redrive.Options {
	return redrive.Options{Delivery: redrive.Delivery{Dedupe: program}, Execution: redrive.Execution{Concurrency: 1}}
}

func TestDedupeSendsOneMessageForEachKeyAcrossPages(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.fill(400, 0)
	options := smallPagesDedupedBy(".payload.n % 150")

	options.DryRun = true
	assert.Equal(t, map[string]int{"dry_run": 150, "duplicate": 250}, w.redrive(options, redrive.StateCompleted).Causes)
	options.DryRun = false
	p := w.redrive(options, redrive.StateCompleted)

	assert.Equal(t, []int{400, 150, 250}, []int{p.Scanned, p.Redriven, p.Skipped})
	assert.Len(t, bodiesOf(w.home), 150)
	assert.Equal(t, 150, distinctKeys(bodiesOf(w.home), 150))
	assert.Len(t, bodiesOf(w.dlq), 250)
	w.requireNothingHidden()
}

func TestAMessageThatIsRefusedLeavesItsKeyToADuplicate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.fill(3, 0)
	w.onAction(standin.SendMessageBatch, func(_ int, r standin.Request) (v standin.Verdict) {
		if i := slices.IndexFunc(r.Entries, func(e standin.Entry) bool { return e.Body == w.wantedOrder(0) }); i >= 0 {
			v.FailEntries = map[int]standin.Code{i: standin.InvalidMessageContents}
		}
		return v
	})

	p := w.redrive(smallPagesDedupedBy(".job"), redrive.StateCompleted)

	assert.Equal(t, map[string]int{"refused": 1, "duplicate": 1}, p.Causes)
	assert.Len(t, bodiesOf(w.home), 1)
}

func TestASendInDoubtKeepsItsKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.fill(100, 0)
	w.onAction(standin.SendMessageBatch, func(int, standin.Request) standin.Verdict { return standin.Verdict{LoseReply: true} })
	options := smallPagesDedupedBy(".job")
	options.OnUncertain = redrive.UncertainHold

	p := w.redrive(options, redrive.StateCompleted)

	assert.Equal(t, map[string]int{"uncertain": 1, "duplicate": 99}, p.Causes)
	assert.Len(t, bodiesOf(w.home), 1)
}

func TestDedupeHoldsAcrossAPauseThatGivesMessagesBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.fill(120, 0)
	options := smallPagesDedupedBy(".payload.n / 2 | floor")
	options.Rate = 25
	run := w.start(options)
	w.awaitDepth(w.home, 5)
	require.NoError(t, run.Pause(w.ctx))
	w.awaitPaused(run)
	require.NoError(t, run.Resume(w.ctx))

	p := w.finish(run, redrive.StateCompleted)

	assert.Equal(t, []int{60, 60}, []int{p.Redriven, p.Causes["duplicate"]})
	pairs := map[int64]bool{}
	for _, body := range bodiesOf(w.home) {
		pairs[gjson.Get(body, "data.n").Int()/2] = true
	}
	assert.Len(t, pairs, 60)
}

func TestDedupeOfAFIFOQueueReachesPastRequeuedDuplicates(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".fifo")
	w.fill(60, 2)
	options := smallPagesDedupedBy(".payload.n / 4 | floor")
	options.RequeueSkipped = true

	p := w.redrive(options, redrive.StateCompleted)

	assert.Equal(t, []int{15, 45}, []int{p.Redriven, p.Causes["duplicate"]})
	assert.Len(t, bodiesOf(w.dlq), 45)
}

func TestAReplayDedupes(t *testing.T) {
	t.Parallel()
	w := newLogWorld(t, "", 150)
	in := redrive.ReplayInput{Delivery: redrive.Delivery{Dedupe: ".body.n % 3"}, Cursor: "c", Start: redrive.StartAll}
	in.Concurrency = 1

	p := w.replay(in, redrive.StateCompleted)

	assert.Equal(t, 147, p.Causes["duplicate"])
	assert.ElementsMatch(t, eventBodies(1, 3), bodiesOf(w.target))
}

func TestCLIDedupeSurvivesSIGKILL(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	c := newCLI(t)
	q := c.fill("orders", 600)
	command := []string{"start", "orders-dlq", "--lease", "4s", "--concurrency", "1", "--json", "--dedupe", ".payload.n % 200"}

	c.killAt(standin.SendMessageBatch, 10, true, command...)
	p := c.ok(command...).progress()

	assert.Equal(t, []int{600, 200, 400}, []int{p.Scanned, p.Redriven, p.Skipped})
	arrived := slices.Compact(slices.Sorted(slices.Values(cliBodies(q.target))))
	assert.Len(t, arrived, 200, "only a send in doubt repeats, and it repeats the same message")
	assert.Equal(t, 200, distinctKeys(arrived, 200))
	assert.Equal(t, 400, q.dlq.Counts().Total())
}
