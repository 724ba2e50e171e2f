package testsuite

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

func (w *world) loseEveryFifthReply() {
	w.onAction(standin.SendMessageBatch, func(n int, _ standin.Request) standin.Verdict { return standin.Verdict{LoseReply: n%5 == 0} })
}

func TestALostReplyOnAStandardQueueIsCounted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.fill(300, 0)
	w.loseEveryFifthReply()

	p := w.redrive(redrive.Options{}, redrive.StateCompleted)

	assert.Positive(t, p.Uncertain)
	assert.Equal(t, p.Uncertain, w.duplicatesIn(w.home, 300))
	assert.Equal(t, 300, p.Scanned)
}

func TestALostReplyOnAFIFOQueueRepeatsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".fifo")
	w.fill(300, 6)
	w.loseEveryFifthReply()

	p := w.redrive(redrive.Options{}, redrive.StateCompleted)

	assert.Positive(t, p.Uncertain)
	w.requireAllHome(p, 300)
	w.requireGroupsInOrder(w.home, 300, 6)
}

func TestAHeldDoubtStaysUntilARunSaysResend(t *testing.T) {
	t.Parallel()
	for suffix, duplicates := range map[string]int{"": 1, ".fifo": 0} {
		t.Run("queue"+suffix, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, suffix)
			ids := w.fill(1, 1)
			w.onAction(standin.SendMessageBatch, func(n int, _ standin.Request) standin.Verdict { return standin.Verdict{LoseReply: n == 1} })

			for _, policy := range []string{redrive.UncertainHold, ""} {
				run := w.start(redrive.Options{OnUncertain: policy})
				p := w.finish(run, redrive.StateCompleted)
				assert.Equal(t, []int{1, 1}, []int{p.Failed, p.Uncertain})
				assert.Equal(t, cause.Uncertain, w.rows(run)[ids[0]].Details.Cause)
				assert.Equal(t, ids, idsOf(w.dlq))
				assert.Equal(t, 1, w.home.Counts().Total())
			}

			p := w.redrive(redrive.Options{OnUncertain: redrive.UncertainResend}, redrive.StateCompleted)
			assert.Equal(t, []int{1, 1}, []int{p.Redriven, p.Uncertain})
			assert.Equal(t, duplicates, w.duplicatesIn(w.home, 1))
			assert.Zero(t, w.dlq.Counts().Total())
		})
	}
}
