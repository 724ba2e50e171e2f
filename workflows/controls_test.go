package workflows

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSetRateKeepsTheOldRateWhenItRefusesAPayload(t *testing.T) {
	t.Parallel()
	for _, payload := range []string{`50`, `"50"`, `{"rate": 50}`} {
		c := controls{Rate: 7, Refused: "earlier"}
		c.setRate(json.RawMessage(payload))
		assert.Equal(t, controls{Rate: 50, RateSet: true}, c, payload)
	}
	for _, payload := range []string{``, `-1`, `"fast"`, `"NaN"`, `{}`} {
		c := controls{Rate: 7}
		c.setRate(json.RawMessage(payload))
		assert.Equal(t, 7.0, c.Rate, payload)
		assert.Contains(t, c.Refused, "set_rate", payload)
	}
}
