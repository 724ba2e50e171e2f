package pipeline

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire"
)

func TestHaltsReachLowerPagesAndThoseOfAMovedCursor(t *testing.T) {
	var h halts
	watch := func(number int, seek int64) context.Context {
		work, done := h.watch(t.Context(), &journal.Page{Number: number, Place: wire.Place{Seek: seek}})
		t.Cleanup(done)
		return work
	}
	first, second, onCursor := watch(1, 0), watch(2, 0), watch(3, 7)
	h.setSeek(7)
	h.haltBelow(2)
	assert.Equal(t, []error{context.Canceled, nil, nil}, []error{first.Err(), second.Err(), onCursor.Err()})

	h.setSeek(8)
	h.haltBelow(0)
	assert.Equal(t, []error{nil, context.Canceled, context.Canceled}, []error{second.Err(), onCursor.Err(), watch(1, 0).Err()})
}

func TestAHeartbeatHoldsSlotsOnlyWhileThereAreSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asked := make(chan int, 100)
		h := &heartbeat{
			send: func(_ context.Context, state journal.WorkerState) (journal.Assignment, error) {
				asked <- state.Slots
				return journal.Assignment{Slots: state.Slots / 2, HaltedBelow: 4}, nil
			},
			concurrency: 8, budget: &budget{}, halts: &halts{}, wake: make(chan struct{}, 1), assigned: make(chan struct{}),
		}
		h.stepBegan()
		var running sync.WaitGroup
		running.Go(func() { h.run(nil, func() bool { return true }) })

		require.NoError(t, h.awaitAssignment(t.Context(), nil))
		assert.Equal(t, []int{8, 4, 4}, []int{<-asked, h.budget.mostInFlight(8), h.halts.below})

		h.stepEnded()
		running.Wait()
		assert.Equal(t, []int{0, 0}, []int{<-asked, h.budget.mostInFlight(8)})
	})
}

func TestThePageCacheDropsOldCopiesOnlyInASharedRun(t *testing.T) {
	c := pageCache{pages: map[int]cachedPage{}}
	saved, unsaved, closed := pageOf(), pageOf(journal.Sending), &journal.Page{Number: 3, Settled: &wire.Settled{}}
	unsaved.Number = 2
	unsaved.DoubtSends()
	now := time.Now()
	c.put(saved, false, now)
	c.put(unsaved, false, now)

	c.put(closed, false, now.Add(time.Hour))
	assert.ElementsMatch(t, []int{1, 2}, c.numbers())
	c.put(closed, true, now.Add(time.Hour))
	assert.Same(t, unsaved, c.take(2))
	assert.Empty(t, c.numbers())
}
