package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestARampClimbsFromATrickleInItsTime(t *testing.T) {
	for _, r := range []ramp{{1000, time.Minute}, {50, 10 * time.Second}, {0.5, time.Hour}} {
		assert.LessOrEqual(t, r.rateAt(0), r.top/10)
		var seconds, last float64
		for sent := 0; r.rateAt(sent) < r.top; sent += r.pageSize(sent) {
			rate := r.pageRate(sent, r.pageSize(sent))
			assert.Greater(t, rate, last)
			seconds, last = seconds+float64(r.pageSize(sent))/rate, rate
		}
		assert.InDelta(t, r.time.Seconds(), seconds, max(1, 1/r.top)+0.1, r)
	}
}
