package standin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

func TestAPolicyMoveKeepsTheReceiveCount(t *testing.T) {
	r := newTestServer(t)
	dlq := r.filled("dlq", standin.Settings{})
	q := r.filled("orders", standin.Settings{DeadLetterARN: dlq.ARN, MaxReceives: 3}, "a")
	stop := q.FailAll()
	r.await(func() bool { return dlq.Counts().Visible == 1 })
	stop()
	assert.Len(t, r.receive(dlq, 1, 0), 1)
	assert.Equal(t, 4, dlq.Messages()[0].Receives)
}
