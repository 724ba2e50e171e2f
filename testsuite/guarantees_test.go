package testsuite

import (
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"google.golang.org/protobuf/proto"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/message/stamp"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/starter"
)

// whereabouts has the copies of each original in a queue, by its index.
type whereabouts map[int][]standin.Message

func (s *scenario) find(q *standin.Queue) (found whereabouts, order []int) {
	found = whereabouts{}
	for _, m := range q.Messages() {
		if index, err := strconv.Atoi(m.Headers.Get("index")); err == nil {
			found[index], order = append(found[index], m), append(order, index)
		} else {
			assert.Same(s.t, s.dlq, q, "a newcomer was sent")
		}
	}
	return found, order
}

// arrivals finds what has left the DLQ, and checks that each is where it belongs.
func (s *scenario) arrivals() (all whereabouts, orders [][]int) {
	all = whereabouts{}
	for _, q := range slices.Compact([]*standin.Queue{s.home, s.target, s.neighbour}) {
		if q == nil {
			continue
		}
		found, order := s.find(q)
		for index, copies := range found {
			belongs := s.originals[index].home
			if s.options.ToQueue != "" {
				belongs = s.target
			}
			assert.True(s.t, q == belongs, "message %d arrived in %s, which is not its home", index, q.Name)
			all[index] = append(all[index], copies...)
		}
		orders = append(orders, order)
	}
	return all, orders
}

// judge checks the seven guarantees against what the queues hold.
func (s *scenario) judge(run *starter.Run, p redrive.Progress) {
	require.NotEqual(s.t, redrive.StateFailed, p.State, p.Note)
	s.judgeRest(p)
	s.sqs.Advance(time.Duration(s.options.Lease) + time.Second)
	assert.Zero(s.t, s.dlq.Counts().InFlight, "4: hidden for more than a lease")

	left, _ := s.find(s.dlq)
	arrived, orders := s.arrivals()
	duplicates := 0
	for index, m := range s.originals {
		require.NotZero(s.t, len(left[index])+len(arrived[index]), "1: message %d is lost", index)
		duplicates += max(0, len(arrived[index])-1)
		for _, copied := range arrived[index] {
			s.judgeBytes(m, m.wanted, copied)
			assert.True(s.t, s.selects(index) && !s.options.DryRun, "message %d should not have been sent", index)
			assert.Equal(s.t, s.options.Bypass, copied.Headers.Get("bq-replay-bypass") == "1")
		}
		for _, stayed := range left[index] {
			s.judgeBytes(m, m.Body, stayed)
			if mark, _ := stamp.Read(stayed.Headers); !s.options.RequeueSkipped || !mark.Requeued {
				assert.Equal(s.t, m.ID, stayed.ID, "4: message %d lost its id", index)
			}
		}
	}
	assert.LessOrEqual(s.t, duplicates, p.Uncertain, "2: duplicates were not counted")
	assert.LessOrEqual(s.t, p.Uncertain, s.lostSends+s.crashes*20*s.options.Concurrency, "2: more doubt than the faults explain")
	if s.fifo {
		assert.Zero(s.t, duplicates, "2: a FIFO target got a duplicate")
		for _, order := range orders {
			s.judgeOrder(order, left, arrived)
		}
	}
	if s.losing == 0 && s.options.OnUncertain != redrive.UncertainHold {
		assert.Zero(s.t, p.Causes["uncertain"]+p.Causes["refused"], "a message was given up because of an outage")
	}
	s.judgeEnding(p, left, arrived)
	assert.Subset(s.t, idsOf(s.dlq), s.newcomers, "6: a newcomer was taken")
	assert.NotContains(s.t, s.historyOf(run), "secret-4111", "7: a body reached Temporal")
}

func (s *scenario) selects(index int) bool { return s.modulus == 0 || index%s.modulus != 0 }

// judgeRest checks what holds at a pause as well as at the end.
func (s *scenario) judgeRest(p redrive.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.mayHide {
		assert.Zero(s.t, s.dlq.Counts().InFlight, "4: hidden while %s", p.State)
	}
	arrived, _ := s.arrivals()
	assert.Equal(s.t, p.Scanned, p.Redriven+p.Skipped+p.Failed, "5: the counts do not add up")
	assert.LessOrEqual(s.t, p.Scanned, len(s.originals), "5: a message was counted twice")
	assert.LessOrEqual(s.t, p.Redriven, len(arrived), "5: counted as redriven, and not there")
	assert.LessOrEqual(s.t, len(arrived), p.Redriven+p.Uncertain, "5: there, and not counted")
}

func (s *scenario) judgeBytes(original original, body string, got standin.Message) {
	assert.True(s.t, body == got.Body, "3: the body of %s changed", original.ID)
	assert.Equal(s.t, []string{original.Group, original.Trace}, []string{got.Group, got.Trace}, "3")
	for name, header := range original.Headers {
		assert.Equal(s.t, header, got.Headers[name], "3")
	}
}

func (s *scenario) judgeOrder(order []int, left, arrived whereabouts) {
	last := map[string]int{}
	for _, index := range order {
		group := s.originals[index].Group
		assert.LessOrEqual(s.t, last[group], index, "%s was reordered", group)
		last[group] = index
	}
	for index, m := range s.originals {
		keptItsPlace := slices.ContainsFunc(left[index], func(stayed standin.Message) bool { return stayed.ID == m.ID })
		requeued := len(left[index]) > 1
		if keptItsPlace && !requeued && len(arrived[index]) == 0 {
			assert.LessOrEqual(s.t, last[m.Group], index, "4: message %d was overtaken", index)
		}
	}
}

func (s *scenario) judgeEnding(p redrive.Progress, left, arrived whereabouts) {
	o := s.options
	limited := (o.Max > 0 && p.Scanned >= o.Max) || (o.MaxRedriven > 0 && p.Redriven+p.Planned >= o.MaxRedriven)
	if o.Max > 0 {
		assert.LessOrEqual(s.t, p.Scanned, o.Max)
	}
	if o.MaxRedriven > 0 {
		assert.LessOrEqual(s.t, p.Redriven+p.Planned, o.MaxRedriven)
	}
	switch {
	case p.State == redrive.StateIncomplete:
		assert.NotEmpty(s.t, p.Note, "6: incomplete, and no reason")
		assert.True(s.t, s.fifo && (p.Skipped+p.Failed > 0 || o.Copy), "6: incomplete with nothing in the way")
	case p.State == redrive.StateCompleted && !limited:
		assert.Equal(s.t, len(s.originals), p.Scanned, "6: completed, with messages unseen")
		unmoved := 0
		for index, m := range s.originals {
			if m.wanted != "" && s.selects(index) && !o.DryRun && (len(arrived[index]) == 0 || (len(left[index]) > 0 && !o.Copy)) {
				unmoved++
			}
		}
		assert.LessOrEqual(s.t, unmoved, p.Causes["uncertain"], "6: completed, with messages still to move")
	}
}

// historyOf returns the bytes of every event of the run's latest execution.
func (w *world) historyOf(run *starter.Run) string {
	var all []byte
	for events := w.temporal.GetWorkflowHistory(w.ctx, run.ID(), "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(w.t, err)
		all, err = proto.MarshalOptions{}.MarshalAppend(all, event)
		require.NoError(w.t, err)
	}
	require.Contains(w.t, string(all), w.dlq.Name, "the payloads cannot be read this way")
	return string(all)
}
