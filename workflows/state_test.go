package workflows

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Replaying a history does not compare what continue-as-new carries, so this does.
func TestCarriedStateKeepsItsKeys(t *testing.T) {
	t.Parallel()
	const when, samples = `"2026-01-02T03:04:05Z"`, `[{"at":"2026-01-02T03:04:05Z","count":1}]`
	const carried = `{"name":"run","started_at":` + when + `,"opened":{"journal_id":"j","source":"s","total":1},
		"controls":{"paused":true,"rate":1,"refused":"r"},
		"counts":{"scanned":1,"redriven":1,"skipped":1,"failed":1,"planned":1,"bypassed":1,"uncertain":1,"causes":{},"targets":{}},
		"next_page":1,"holds":true,"targets":["t"],
		"scan":{"last_new_at":` + when + `,"lost_until":` + when + `,"suspect":true,"spent":true,"last":{"taken":1},"newcomers":1,"skipped_in_a_row":1},
		"replay":{"phase":"active","place":{"after":1,"seek":1},"ahead":1,"withdraw":{"accept_receive_count":true}},
		"depth":{"read_at":` + when + `,"depth":1,"sent":1,"ceiling":1,"live":true,"unchanged":1,"recent":` + samples + `},
		"bounce":{"lag":1,"trial_sent_at":` + when + `,"wait":1,"passed":true,"read_at":` + when + `,"removed":` + samples + `},
		"meter":{"first_at":` + when + `,"last_at":` + when + `,"recent":` + samples + `},
		"in_sweep":true,"reports":1}`
	var state runState
	require.NoError(t, json.Unmarshal([]byte(carried), &state))
	again, err := json.Marshal(state)
	require.NoError(t, err)
	assert.JSONEq(t, carried, string(again))
}
