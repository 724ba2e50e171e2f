package workflows_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The recorded runs took "id": [] to mean no rule, so their steps would have been the same with it.
func TestARunThatBeganWithAnEmptySelectionReplays(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"redrive", "redrive-continued", "replay", "sweep", "sweep-child", "sweep-continued"} {
		history := readHistory(t, filepath.Join("testdata", name+".json.gz"))
		input := history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetInput().GetPayloads()[0]
		input.Data = bytes.Replace(input.Data, []byte("{"), []byte(`{"id":[],`), 1)
		assert.NoError(t, replay(history), name)
	}
}
