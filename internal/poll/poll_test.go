package poll_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/redrive-sqs/redrive/internal/poll"
)

func TestUntilRepeatsTheCheck(t *testing.T) {
	calls := 0
	assert.True(t, poll.Until(t.Context(), time.Microsecond, func() bool {
		calls++
		return calls == 3
	}))
	assert.Equal(t, 3, calls)
}

func TestUntilEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	assert.False(t, poll.Until(ctx, time.Hour, func() bool {
		cancel()
		return false
	}))
}
