package testsuite

import (
	"context"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/starter"
)

// sweepingRaw is the recipe of a sweep that another Temporal client starts with this input.
func sweepingRaw(input string, want redrive.State, words string) historyRecipe {
	return historyRecipe{play: func(w *logWorld) *starter.Run {
		w.startWorker()
		return w.ended(w.startRaw(redrive.SweepWorkflow, input), want, words)
	}}
}

var sweepRecipes = map[string]historyRecipe{
	"sweep-invalid":   sweepingRaw(`{"dlq":"[orders"}`, redrive.StateFailed, "is not a queue pattern"),
	"sweep-no-match":  sweepingRaw(`{"dlq":"*-dead"}`, redrive.StateCompleted, "no queue matches"),
	"sweep-no-worker": sweepingRaw(`{"dlq":"*-dlq","journal_id":"gone","deadline":"1s"}`, redrive.StateFailed, "no worker"),
	"sweep-scheduled": {play: func(w *logWorld) *starter.Run {
		for _, name := range []string{"a", "b", "c"} {
			w.fillSwept(name, 2)
		}
		in := w.sweepInput()
		in.Parallel = 2
		w.startWorker()
		w.schedule(in)
		return w.ended(w.trigger(), redrive.StateCompleted, "1 of 4 queues were empty")
	}},
	"sweep-child-failed": {play: func(w *logWorld) *starter.Run {
		denied := w.fillSwept("a", 1)
		w.fillSwept("b", 1)
		w.sqs.SetHook(func(_ context.Context, r standin.Request) (v standin.Verdict) {
			if r.Queue == denied.dlq.Name {
				v.Fail = standin.AccessDenied
			}
			return v
		})
		return w.ended(w.startSweep(w.sweepInput()), redrive.StateFailed, denied.dlq.Name)
	}},
	"sweep-busy": {play: func(w *logWorld) *starter.Run {
		byName, byARN := w.fillSwept("a", 150), w.fillSwept("b", 150)
		w.startWorker()
		for _, dlq := range []string{byName.dlq.Name, byARN.dlq.ARN} {
			other, err := w.starter.Start(w.ctx, redrive.Input{DLQ: dlq, Options: delivering(redrive.Delivery{Rate: 0.5})})
			require.NoError(w.t, err)
			defer func() { assert.NoError(w.t, other.Terminate(w.ctx)) }()
		}
		w.awaitDepth(byName.home, 1)
		w.awaitDepth(byARN.home, 1)
		return w.ended(w.startSweep(w.sweepInput()), redrive.StateCompleted, "passed over")
	}},
	"sweep-children-ended": {play: func(w *logWorld) *starter.Run {
		a, b := w.fillSwept("a", 150), w.fillSwept("b", 150)
		in := w.sweepInput()
		in.Rate = 1
		run := w.startSweep(in)
		w.awaitDepth(a.home, 1)
		w.awaitDepth(b.home, 1)
		require.NoError(w.t, w.childOn(a).Cancel(w.ctx))
		require.NoError(w.t, w.childOn(b).Terminate(w.ctx))
		return w.ended(run, redrive.StateIncomplete, "not finished")
	}},
	"sweep-expired": {play: func(w *logWorld) *starter.Run {
		w.fillSwept("a", 150)
		w.fillSwept("b", 1)
		in := w.sweepInput()
		in.Parallel, in.Rate, in.Deadline = 1, 1, seconds(6)
		return w.ended(w.startSweep(in), redrive.StateIncomplete, "not finished")
	}},
}
