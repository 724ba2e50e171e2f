package testsuite

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/starter"
)

func TestAnEmptySelectionIsRefusedAtEveryEntrance(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.fill(3, 0)
	w.startWorker()
	refused := func(run *starter.Run) {
		t.Helper()
		assert.Contains(t, w.finish(run, redrive.StateFailed).Note, "the selection is empty")
	}

	for _, empty := range []string{`"id":[]`, `"id":null`, `"select":""`, `"job":""`, `"max":0`} {
		refused(w.startRaw(redrive.RedriveWorkflow, fmt.Sprintf(`{"dlq":%q,"discard":true,%s}`, w.dlq.Name, empty)))
	}
	refused(w.startRaw(redrive.RedriveWorkflow, fmt.Sprintf(`{"dlq":%q,"id":[]}`, w.dlq.Name)))
	refused(w.startRaw(redrive.ReplayWorkflow, fmt.Sprintf(`{"log":"l","to_queue":%q,"purge_target":true,"job":""}`, w.dlq.Name)))

	_, err := w.temporal.ScheduleClient().Create(w.ctx, client.ScheduleOptions{ID: w.prefix, Action: &client.ScheduleWorkflowAction{
		Workflow: redrive.SweepWorkflow, TaskQueue: w.prefix,
		Args: []any{json.RawMessage(fmt.Sprintf(`{"dlq":%q,"discard":true,"reason":""}`, w.dlq.Name))},
	}})
	require.NoError(t, err)
	refused(w.trigger())
	assert.Equal(t, []string{w.dlq.Name}, w.listedSchedule().Patterns)

	_, err = w.starter.Start(w.ctx, redrive.Input{DLQ: w.dlq.Name, Options: redrive.Options{Selection: redrive.Selection{IDs: []string{}}}})
	assert.ErrorIs(t, err, redrive.ErrEmptySelection)
	assert.Zero(t, w.sqs.Stats().Total)
	assert.Equal(t, standin.Counts{Visible: 3}, w.dlq.Counts())
}

func TestAnInputsIDsMayBeJoinedAndInUpperCase(t *testing.T) {
	t.Parallel()
	const absent = "6b1f0c9e-3d74-4a58-b2e6-90c5d7a8f413"
	w := newWorld(t, "")
	ids := w.fill(3, 0)
	w.startWorker()

	input := fmt.Sprintf(`{"dlq":%q,"id":%q}`, w.dlq.Name, strings.ToUpper(ids[0]+","+ids[2]+", "+absent))
	p := w.finish(w.startRaw(redrive.RedriveWorkflow, input), redrive.StateCompleted)

	assert.Equal(t, []string{absent}, p.UnmatchedIDs)
	assert.Equal(t, ids[1:2], idsOf(w.dlq))
}
