package workflows

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/redrive-sqs/redrive/internal/wire"
)

func TestAQuietScanEndsOnlyWhenTheCountsAreExplained(t *testing.T) {
	t.Parallel()
	short := func(s *quietScan) { s.scanned, s.held.Total, s.counts = 60, 10, wire.Gauged{InFlight: 10, Visible: 40} }
	for name, c := range map[string]struct {
		change func(*quietScan)
		want   scanAction
		note   string
	}{
		"the queue is empty":    {func(*quietScan) {}, endComplete, ""},
		"only holds are left":   {func(s *quietScan) { s.held.Total, s.counts.InFlight = 7, 7 }, endComplete, ""},
		"only lapsed holds":     {func(s *quietScan) { s.held.Lapsed, s.counts.Visible = 7, 7 }, endComplete, ""},
		"newcomers keep coming": {func(s *quietScan) { s.Last.Newcomers, s.counts.Visible = 1, 500 }, endComplete, ""},
		"a counted message may be among the newcomers": {
			func(s *quietScan) { s.Last.Newcomers, s.counts.Visible, s.Suspect = 1, 500, true }, keepWaiting, "about 500 more"},
		"a lost receive":      {func(s *quietScan) { s.scanned, s.LostUntil = 90, at(1) }, keepWaiting, "within one lease"},
		"someone hides some":  {func(s *quietScan) { s.counts.InFlight = 3 }, keepWaiting, "about 3 more"},
		"and never lets go":   {func(s *quietScan) { s.counts.InFlight, s.timedOut = 3, true }, endUnreached, "about 3 messages"},
		"blocked FIFO groups": {func(s *quietScan) { short(s); s.opened.Ordered = true }, endBlocked, "about 40 messages were not reached: they are behind"},
		"the in-flight limit": {func(s *quietScan) { short(s); s.Last.Capped = true }, endBlocked, "no more than the 10"},
		"newcomers fill the in-flight limit": {
			func(s *quietScan) { short(s); s.Last.Capped, s.requeueSkipped, s.Newcomers = true, true, 5 }, releaseNewcomers, ""},
		"a FIFO count that lagged at the start": {
			func(s *quietScan) { s.opened.Ordered, s.scanned, s.held.Total, s.counts.InFlight = true, 110, 1, 1 }, keepWaiting, "which lags"},
	} {
		scan := quietScan{opened: wire.Opened{Total: 100}, scanned: 100, now: at(0)}
		c.change(&scan)
		action, note := scan.decide()
		assert.Equal(t, c.want, action, name)
		assert.Contains(t, note, c.note, name)
	}
}
