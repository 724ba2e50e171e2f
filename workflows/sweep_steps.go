package workflows

import (
	"fmt"
	"slices"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/wire"
)

// addRows gives each queue a row for each of its steps, one after the other. It reports false if the sweep has failed.
func (s *sweep) addRows(queues []wire.SurveyedQueue) bool {
	for _, queue := range queues {
		steps := len(wire.StepsFor(s.in, arn.Name(queue.ARN)))
		switch {
		case steps == 0:
			s.Skipped.Add(arn.Name(queue.ARN))
		case steps == 1 || queue.Doubt != "":
			s.Queues = append(s.Queues, sweptQueue{SurveyedQueue: queue, State: redrive.StateWaiting})
		default:
			for i := range steps {
				s.Queues = append(s.Queues, sweptQueue{SurveyedQueue: queue, Step: i + 1, State: redrive.StateWaiting})
				queue.Depth = 0 // What a later step will find is not known.
			}
		}
	}
	if len(s.Queues) > wire.MaxSweepRows {
		s.failure = &ending{kind: wire.ErrStop, note: fmt.Sprintf(
			"the rules give %d steps on queues that hold messages, and one sweep takes at most %d; split it with narrower patterns",
			len(s.Queues), wire.MaxSweepRows)}
		s.Queues = nil
	}
	return s.failure == nil
}

// isLaterStep reports whether there is such a row, and it follows another step on its queue.
func (s *sweep) isLaterStep(row int) bool { return row < len(s.Queues) && s.Queues[row].Step > 1 }

// canStart reports whether a row waits for nothing but its turn.
func (s *sweep) canStart() bool { return len(s.Due) > 0 || s.Next < len(s.Queues) }

// hasMore reports whether a row may yet start.
func (s *sweep) hasMore() bool {
	return s.canStart() || slices.ContainsFunc(s.children, func(c *child) bool { return s.isLaterStep(c.row + 1) })
}

// takeRow returns the row to start. A queue that has begun goes before a new one.
func (s *sweep) takeRow() (row int) {
	if len(s.Due) > 0 {
		row, s.Due = s.Due[0], s.Due[1:]
		return row
	}
	row = s.Next
	s.Next++
	for s.isLaterStep(s.Next) {
		s.Next++
	}
	return row
}

// stepEnded makes the queue's next step due. After a step that did not complete none runs,
// since it could delete what this one was meant to send.
func (s *sweep) stepEnded(row int) {
	ended := s.Queues[row]
	if ended.State == redrive.StateCompleted && s.isLaterStep(row) {
		s.Queues[row-1].Counts.Expiring = 0 // This step has seen what is still left.
	}
	if ended.State == redrive.StateCompleted && s.isLaterStep(row+1) {
		s.Due = append(s.Due, row+1)
		return
	}
	for later := row + 1; s.isLaterStep(later); later++ {
		step := &s.Queues[later]
		step.State, step.NotRun, step.Note = redrive.StateCancelled, true, fmt.Sprintf("not run, as step %d did not complete", ended.Step)
	}
}
