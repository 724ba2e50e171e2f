package pipeline

import (
	"strconv"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire"
	"github.com/redrive-sqs/redrive/transport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// pageOf has an entry in each state, all of one group and with live leases.
func pageOf(states ...journal.State) *journal.Page {
	p := &journal.Page{Run: &journal.Run{Name: "run"}, Number: 1, Reserved: &wire.Reserved{}}
	for i, state := range states {
		p.Entries = append(p.Entries, journal.Entry{
			State: state, LeaseUntil: time.Now().Add(time.Minute), Plan: journal.Plan{Action: journal.Send},
			Message: transport.Message{ID: strconv.Itoa(i), Receipt: strconv.Itoa(i), Group: "g", Body: "0123456789"},
		})
	}
	return p
}

func statesOf(p *journal.Page) []journal.State {
	return mapped(p.Entries, func(e journal.Entry) journal.State { return e.State })
}

func budgetOf(slots int) *budget {
	b := &budget{}
	b.resize(slots)
	return b
}
