package pipeline

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/redrive-sqs/redrive/internal/endpoint"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

func TestWhatFollowsAnEntryThatDidNotGo(t *testing.T) {
	group, cursor := order{Order: endpoint.GroupOrder}, order{Order: endpoint.CursorOrder}
	for name, c := range map[string]struct {
		order       order
		first       journal.State
		firstAction journal.Action
		want        journal.State
	}{
		"no order":                        {order{}, journal.Staying, journal.Fail, journal.Prepared},
		"a group stays behind a skip":     {group, journal.Staying, journal.Skip, journal.Staying},
		"a group returns with a release":  {group, journal.Released, journal.Send, journal.Released},
		"a delete passes a skip":          {order{Order: endpoint.GroupOrder, passesStaying: true}, journal.Staying, journal.Skip, journal.Prepared},
		"a cursor passes a skip":          {cursor, journal.Staying, journal.Skip, journal.Prepared},
		"a cursor stops before a failure": {cursor, journal.Staying, journal.Fail, journal.Released},
	} {
		p := pageOf(c.first, journal.Prepared)
		p.Entries[0].Plan.Action = c.firstAction
		c.order.enforce(p)
		assert.Equal(t, c.want, p.Entries[1].State, name)
	}
}

func TestWhatWasSentCountsAgainstThePagesQuota(t *testing.T) {
	p := pageOf(journal.Prepared, journal.Acked, journal.Staying, journal.Prepared)

	assert.Zero(t, order{}.releaseOverQuota(p, 2))

	assert.Equal(t, []journal.State{journal.Prepared, journal.Acked, journal.Staying, journal.Released}, statesOf(p))
}

func TestALogsQuotaAdmitsTheFirstEntriesThatFit(t *testing.T) {
	p := pageOf(journal.Prepared, journal.Prepared, journal.Prepared, journal.Prepared)
	p.Entries[1].Message.Body = strings.Repeat("x", 31)

	fitting, full := fitQuota(p, journal.Log{Bytes: 5, Limits: journal.Limits{MaxBytes: 30}}, order{})

	assert.Equal(t, []int{0, 2}, fitting)
	assert.True(t, full)
	assert.Equal(t, cause.TooLarge, p.Entries[1].Fault.Cause)
}
