package pipeline

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheBudgetServesRenewalsAndThenTheOldestPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budgetOf(0)
		var served []int
		for _, priority := range []int{3, 1, urgent, 2} {
			go func() {
				assert.NoError(t, b.do(t.Context(), priority, "test", func(context.Context) error {
					served = append(served, priority)
					return nil
				}))
			}()
		}
		synctest.Wait()
		require.Empty(t, served)

		b.resize(1)

		synctest.Wait()
		assert.Equal(t, []int{urgent, 1, 2, 3}, served)
	})
}

func TestACancelEndsTheWaitForASlotButNotARequest(t *testing.T) {
	b := budgetOf(1)
	ctx, cancel := context.WithCancel(t.Context())

	err := b.do(ctx, 1, "test", func(request context.Context) error {
		cancel()
		assert.ErrorIs(t, b.do(ctx, 1, "test", nil), context.Canceled)
		assert.Equal(t, 1, b.mostInFlight(0))
		return request.Err()
	})

	require.NoError(t, err)
	assert.Zero(t, b.mostInFlight(0))
}
