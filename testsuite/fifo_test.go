package testsuite

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/message/stamp"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/internal/testkit"
)

func TestFIFOKeepsOrderAndGroups(t *testing.T) {
	t.Parallel()
	for _, groups := range []int{1, 40} {
		t.Run(fmt.Sprint(groups, " groups"), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, ".fifo")
			w.fill(600, groups)
			w.onAction(standin.SendMessageBatch, func(_ int, r standin.Request) standin.Verdict {
				seen := map[string]bool{}
				for _, entry := range r.Entries {
					assert.False(t, seen[entry.Group], "two messages of one group in a batch")
					seen[entry.Group] = true
				}
				return standin.Verdict{}
			})

			w.requireAllHome(w.redrive(redrive.Options{}, redrive.StateCompleted), 600)
			w.requireGroupsInOrder(w.home, 600, groups)
		})
	}
}

func TestADeduplicationIDThatTheTargetJustSawIsNoObstacle(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".fifo")
	message := standin.Message{Body: w.order(0), Group: "g", DeduplicationID: "order-0"}
	w.home.Put(message)
	require.Len(t, w.home.Take(1), 1)
	w.dlq.Put(message)

	w.requireAllHome(w.redrive(redrive.Options{}, redrive.StateCompleted), 1)
}

func TestNothingOvertakesAMessageThatStays(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".fifo")
	ids := w.fill(12, 2)
	w.onAction(standin.SendMessageBatch, func(_ int, r standin.Request) (v standin.Verdict) {
		if at := slices.IndexFunc(r.Entries, func(e standin.Entry) bool { return e.Body == w.wantedOrder(4) }); at >= 0 {
			v.FailEntries = map[int]standin.Code{at: standin.InvalidMessageContents}
		}
		return v
	})

	p := w.redrive(redrive.Options{}, redrive.StateIncomplete)

	assert.Equal(t, map[string]int{"refused": 1, "behind_held_message": 3}, p.Causes)
	assert.Equal(t, []string{ids[4], ids[6], ids[8], ids[10]}, idsOf(w.dlq))
	w.requireNothingHidden()
}

func TestRequeueReachesAMatchThatIsOutOfReach(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	for name, test := range map[string]struct {
		suffix   string
		settings standin.Settings
		count    int
	}{
		"behind 30 others in one group": {".fifo", standin.Settings{}, 31},
		"past the in-flight cap":        {"", standin.Settings{InFlightCap: 50}, 200},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, test.suffix)
			w.dlq.Configure(test.settings)
			ids, last := w.fill(test.count, 1), test.count-1
			before := w.dlq.Messages()
			options := selecting(fmt.Sprint(".body.data.n == ", last))

			p := w.redrive(options, redrive.StateIncomplete)
			assert.Contains(t, p.Note, "requeue_skipped")
			assert.Equal(t, ids, idsOf(w.dlq))
			w.requireNothingHidden()

			options.RequeueSkipped = true
			p = w.redrive(options, redrive.StateCompleted)
			assert.Equal(t, []int{test.count, 1, last}, []int{p.Scanned, p.Redriven, p.Skipped})
			assert.Equal(t, []string{w.wantedOrder(last)}, bodiesOf(w.home))
			require.Equal(t, standin.Counts{Visible: last}, w.dlq.Counts())
			for at, m := range w.dlq.Messages() {
				mark, ok := stamp.Read(m.Headers)
				require.True(t, ok)
				n := slices.Index(ids, mark.ID)
				assert.Equal(t, w.order(n), m.Body)
				assert.Equal(t, before[n].SentAt.UnixMilli(), mark.FirstSent.UnixMilli())
				assert.True(t, test.suffix == "" || n == at, "the group was reordered")
			}
		})
	}
}

func TestStandardToFIFONeedsAGroupAndFIFOToStandardNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	ordered := w.queue("ordered.fifo", standin.Settings{})
	w.fill(20, 0)

	p := w.redrive(delivering(redrive.Delivery{ToQueue: ordered.Name}), redrive.StateCompleted)
	assert.Equal(t, map[string]int{"no_group": 20}, p.Causes)
	w.redrive(delivering(redrive.Delivery{ToQueue: ordered.Name, Transform: `.group = "all"`}), redrive.StateCompleted)
	assert.Zero(t, w.duplicatesIn(ordered, 20))

	w.dlq = ordered
	w.requireAllHome(w.redrive(delivering(redrive.Delivery{ToQueue: w.home.Name}), redrive.StateCompleted), 20)
}
