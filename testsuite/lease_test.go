package testsuite

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/internal/testkit"
)

func TestALeaseThatLapsesDuringASendCausesNoRepeat(t *testing.T) {
	t.Parallel()
	for _, suffix := range []string{"", ".fifo"} {
		t.Run("queue"+suffix, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, suffix)
			w.fill(8, 8)
			w.onAction(standin.SendMessageBatch, func(n int, _ standin.Request) standin.Verdict {
				return standin.Verdict{After: func() {
					if w.dlq.Lapse(); suffix == "" && n == 1 {
						// The run's own probe takes them again, which supersedes the receipts in hand.
						assert.NoError(t, w.sqs.WaitFor(w.ctx, func() bool { return w.dlq.Messages()[0].Receives > 1 || w.sqs.Stats().InFlight == 1 }))
					}
				}}
			})

			w.requireAllHome(w.redrive(redrive.Options{}, redrive.StateCompleted), 8)
		})
	}
}

func TestNothingIsSentOnALapsedLease(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.fill(5, 0)
	// The reply to the first receive takes longer than the lease, and meanwhile someone else moves two.
	w.onAction(standin.ReceiveMessage, func(n int, _ standin.Request) standin.Verdict {
		if n > 1 {
			return standin.Verdict{}
		}
		return standin.Verdict{After: func() {
			assert.NoError(t, w.sqs.WaitFor(w.ctx, func() bool { return w.dlq.Counts().Visible == 5 }))
			w.dlq.Take(2)
		}}
	})

	p := w.redrive(executing(redrive.Execution{Lease: seconds(3)}), redrive.StateCompleted)

	assert.ElementsMatch(t, []string{w.wantedOrder(2), w.wantedOrder(3), w.wantedOrder(4)}, bodiesOf(w.home))
	assert.Equal(t, 3, p.Scanned)
}

// It runs alone, since other tests can keep the shared server busy for longer than this lease.
func TestLeasesAreRenewedWhileMessagesAreHeld(t *testing.T) {
	testkit.Long(t)
	w := newWorld(t, "")
	w.fill(100, 0)
	options := selecting(".body.data.n >= 10")
	options.Rate, options.Lease = 8, seconds(6)

	p := w.redrive(options, redrive.StateCompleted)

	assert.Equal(t, 90, p.Redriven)
	for _, m := range w.dlq.Messages() {
		assert.Equal(t, 1, m.Receives, "a skipped message showed again during the scan")
	}
}
