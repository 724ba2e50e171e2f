package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheOverallRateLeavesOutPauses(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(1_700_000_000+second, 0) }
	var m meter
	m.pausedFor(time.Hour) // Before the first send.
	m.begin(at(0), 0)
	m.record(at(5), 50)
	m.pausedFor(time.Minute)
	assert.InDelta(t, 10, m.overallRate(50), 0, "it was cancelled while paused")

	m.begin(at(65), 50)
	m.record(at(70), 100)
	assert.InDelta(t, 10, m.overallRate(100), 0)
}
