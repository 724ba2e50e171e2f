package workflows

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/wire"
)

// pagesAt returns pages numbered from 1, each with a quota of 10.
func pagesAt(stages ...stage) (pages []*openPage) {
	for i, s := range stages {
		pages = append(pages, &openPage{Page: wire.Page{Number: i + 1, Limit: 10, Quota: 10}, stage: s, found: wire.Reserved{Taken: 4}})
	}
	return pages
}

func TestANewPageGetsItsShareOfTheLimits(t *testing.T) {
	t.Parallel()
	three, five := pagesAt(acking, acking, acking), pagesAt(acking, acking, acking, acking, acking)
	for name, c := range map[string]struct {
		window          window
		dryRun          bool
		allowance, want int
	}{
		"no limit":                      {window{}, false, math.MaxInt, 128},
		"open pages use the allowance":  {window{open: three}, false, 35, 5},
		"the allowance is overdrawn":    {window{open: three}, false, 20, 0},
		"the window is full":            {window{open: five}, false, math.MaxInt, 0},
		"a fleet has a wider window":    {window{open: five, pageRules: pageRules{fleet: true}}, false, math.MaxInt, 128},
		"heavy pages narrow the window": {window{open: three, heavy: true}, false, math.MaxInt, 0},
		"a second's worth at a rate":    {window{rate: 7.5}, false, math.MaxInt, 8},
		"one page below one a second":   {window{rate: 0.5, open: pagesAt(acking)}, false, math.MaxInt, 0},
		"a dry run ignores the rate":    {window{rate: 7.5}, true, math.MaxInt, 128},
	} {
		var options redrive.Options
		options.Concurrency, options.DryRun = 2, c.dryRun
		assert.Equal(t, c.want, c.window.nextQuota(options, c.allowance), name)
	}
}

func TestAPageWaitsForItsTurnOnlyWhenPagesShareSomething(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		window  window
		earlier stage
		want    bool
	}{
		"nothing shared":           {window{}, publishing, true},
		"a rate":                   {window{rate: 5}, publishing, false},
		"a rate, after the sends":  {window{rate: 5}, acking, true},
		"a log's quota":            {window{pageRules: pageRules{sharesLogQuota: true}}, resetting, false},
		"a log's order, until Ack": {window{pageRules: pageRules{closesInOrder: true}}, acking, false},
	} {
		c.window.open = pagesAt(c.earlier, publishing)
		assert.True(t, c.window.hasTurn(c.window.open[0]), name)
		assert.Equal(t, c.want, c.window.hasTurn(c.window.open[1]), name)
	}
}

func TestAPageThatCanStillReceiveCountsAtItsLimit(t *testing.T) {
	t.Parallel()
	w := window{open: pagesAt(publishing, reserving)}
	assert.Equal(t, 14, w.sum(w.mayTake))
	w.refills = true
	assert.Equal(t, 20, w.sum(w.mayTake))
}

func TestANewRateDrainsTheOpenPages(t *testing.T) {
	t.Parallel()
	assert.False(t, (&window{rate: 5}).needsDrain(9))
	assert.False(t, (&window{rate: 5, open: pagesAt(publishing)}).needsDrain(5))
	assert.True(t, (&window{rate: 5, open: pagesAt(publishing)}).needsDrain(9))
	assert.True(t, (&window{restart: true}).needsDrain(0))
}
