package pipeline

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var errDown = errors.New("503")

func TestABreakerOpensOnlyForDoubtsInARow(t *testing.T) {
	var b breaker
	now := time.Now()
	b.doubted(now, []string{"a"}, errDown)
	b.answered(now.Add(time.Second))
	b.doubted(now, []string{"b"}, errDown)
	assert.NoError(t, b.open())

	b.doubted(now, []string{"c"}, errDown)
	assert.Equal(t, errDown, b.open())

	b.answered(now.Add(time.Second))
	assert.NoError(t, b.open())
}

func TestProbesGoOneAtATimeAndSlowDown(t *testing.T) {
	var b breaker
	began := time.Now()
	b.doubted(began, []string{"a"}, errDown)
	probes := 0
	for now := began; now.Sub(began) < time.Hour; now = now.Add(breakerPoll) {
		if b.startProbe(now) {
			probes++
			assert.False(t, b.startProbe(now) || b.probeDue(now, 0))
			b.doubted(now, []string{"a"}, errDown)
			b.endProbe()
		}
	}
	assert.InDelta(t, 80, probes, 5)
}

func TestAMuchDoubtedMessageIsALateProbe(t *testing.T) {
	var b breaker
	began := time.Now()
	b.doubted(began, []string{"a"}, errDown)
	assert.True(t, b.probeDue(began.Add(time.Minute), 3))
	assert.False(t, b.probeDue(began.Add(time.Minute), 4))
	assert.True(t, b.probeDue(began.Add(2*time.Minute), 9))
}

func TestAnOutageExplainsOnlyDoubtsThatOthersShare(t *testing.T) {
	var b breaker
	began := time.Now()
	b.doubted(began, []string{"a"}, errDown)
	assert.False(t, b.explains("a", 1), "it failed alone")

	b.doubted(began, []string{"a", "b"}, errDown)
	b.answered(began.Add(-time.Second))
	assert.True(t, b.explains("a", 2), "only an older send was answered")

	b.answered(began.Add(time.Second))
	b.doubted(began.Add(2*time.Second), []string{"a", "b"}, errDown)
	assert.False(t, b.explains("a", 3), "the target took others between its failures")
}
