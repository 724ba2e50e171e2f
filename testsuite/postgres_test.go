package testsuite

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/internal/testkit"
)

func onPostgres(url string) worldOption {
	return func(w *world) { w.location = journal.Location{URL: url} }
}

func TestARedriveWorksThroughPgBouncer(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	const total = 2000
	w := newWorld(t, "", onPostgres(testkit.StartPostgres(t).StartPgBouncer(t)(t)))
	w.fill(total, 0)

	run := w.start(redrive.Options{})

	w.requireAllHome(w.finish(run, redrive.StateCompleted), total)
	assert.Len(t, w.rows(run), total)
}

func TestARedriveGoesOnAfterAFailover(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	const total, sendsBefore = 2000, 20
	old := testkit.StartPostgres(t)
	name := testkit.StartForwarder(t, old.Address())
	w := newWorld(t, "", onPostgres(strings.Replace(old.NewDatabase(t), old.Address(), name.Address(), 1)))
	standby := old.StartStandby(t)
	w.fill(total, 0)
	// Later sends wait for the failover, so that their outcomes meet the read-only server.
	var sends atomic.Int64
	reached, failedOver := make(chan struct{}), make(chan struct{})
	reach := sync.OnceFunc(func() { close(reached) })
	w.sqs.SetHook(func(ctx context.Context, r standin.Request) standin.Verdict {
		if r.Action == standin.SendMessageBatch && sends.Add(1) > sendsBefore {
			reach()
			select {
			case <-failedOver:
			case <-ctx.Done():
			}
		}
		return standin.Verdict{}
	})
	run := w.start(redrive.Options{})
	select {
	case <-reached:
	case <-w.ctx.Done():
		t.Fatal("the run sent too little")
	}

	old.FailOverTo(t, standby)
	close(failedOver)
	name.MoveTo(standby.Address())

	p := w.finish(run, redrive.StateCompleted)
	assert.Equal(t, total, p.Redriven)
	assert.LessOrEqual(t, w.duplicatesIn(w.home, total), p.Uncertain)
	assert.Zero(t, w.dlq.Counts().Total())
	assert.Len(t, w.rows(run), total)
}
