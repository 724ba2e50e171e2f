package selection

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyOverrunsInARowMakeARunaway(t *testing.T) {
	transform, err := CompileTransform(`.body.pad = "x" * .body.n`, now)
	require.NoError(t, err)
	applyTo := func(body string, times int) {
		for range times {
			_, _ = transform.Apply(t.Context(), viewOf(body))
		}
	}
	const huge, small, wrongType = `{"n":500000000}`, `{"n":1}`, `{"n":[]}`
	applyTo(wrongType, 2*maxOverruns)
	applyTo(huge, maxOverruns-1)
	applyTo(small, 1)
	applyTo(huge, maxOverruns-1)
	require.NoError(t, transform.Runaway())

	applyTo(huge, 1)
	applyTo(small, 1)
	assert.ErrorContains(t, transform.Runaway(), "transform passed its limit of time or memory on 5 messages in a row")
}
