package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/redrive-sqs/redrive/internal/wire"
)

// at is a time that many seconds into a run.
func at(seconds int64) time.Time { return time.Unix(1_700_000_000+seconds, 0) }

func TestTheCeilingIsWhatWasSentPlusTheTargetsRoom(t *testing.T) {
	t.Parallel()
	d := depthLimit{depthState: &depthState{}, limit: 100}
	assert.Equal(t, 100, d.ceiling(0, false, false), "before a target is known")

	assert.True(t, d.record(at(0), 70, 0, time.Time{}))
	assert.Empty(t, d.setCeiling(wire.Gauged{Visible: 70}, 0))
	assert.Equal(t, 30, d.ceiling(0, true, false))
	assert.False(t, d.readingDue(at(2), 10, false), "there is still room")
	assert.True(t, d.readingDue(at(2), 30, false))
	assert.True(t, d.readingDue(at(5), 10, true), "the reading is old")

	assert.True(t, d.record(at(2), 100, 30, at(1)))
	assert.Equal(t, "waiting for the consumer: orders holds 100 messages, and the limit is 100", d.setCeiling(wire.Gauged{Name: "orders", Visible: 100}, 30))
	d.sendsAtLimit = true
	assert.Equal(t, []int{1, 0}, []int{d.room(100), d.room(101)})
}

func TestACountThatIgnoresRecentSendsIsNotBelievedAtOnce(t *testing.T) {
	t.Parallel()
	d := depthLimit{depthState: &depthState{}, limit: 100}
	assert.False(t, d.record(at(1), 0, 100, at(0)))
	assert.True(t, d.record(at(3), 0, 100, at(0)))

	assert.True(t, d.record(at(4), 50, 150, at(4)), "the count follows these sends at once")
	assert.True(t, d.record(at(5), 50, 200, at(5)), "so from then on it is believed")
}

func TestCountLagCountsSendsUntilItHasPassed(t *testing.T) {
	t.Parallel()
	d := depthLimit{depthState: &depthState{}, limit: 100, countLag: 50 * time.Second}
	d.recordSends(at(0), 10)
	d.recordSends(at(0), 5)
	d.recordSends(at(30), 20)
	assert.Len(t, d.Recent, 2)
	assert.Equal(t, 35, d.uncountedSends(at(50)))
	assert.Equal(t, 20, d.uncountedSends(at(51)))
	assert.Zero(t, d.ceiling(0, false, true), "no second page starts before the target is known")
}
