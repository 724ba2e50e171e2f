package redrive_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/redrive-sqs/redrive"
)

func TestCountLagNeedsALimit(t *testing.T) {
	const minute = redrive.Duration(time.Minute)
	start := func(lag redrive.Duration, depth int) error {
		return redrive.Input{DLQ: "q", Options: redrive.Options{CountLag: lag, MaxTargetDepth: depth}}.Validate()
	}
	assert.NoError(t, start(minute, 100))
	assert.ErrorContains(t, start(minute, 0), "give that limit too")
	assert.ErrorContains(t, start(-minute, 100), "count_lag is -1m0s")

	replay := func(lag redrive.Duration, window *int) error {
		return redrive.ReplayInput{Log: "l", Delivery: redrive.Delivery{ToQueue: "q"}, CountLag: lag, Window: window}.Validate()
	}
	assert.NoError(t, replay(minute, nil))
	assert.NoError(t, replay(minute, new(100)))
	assert.ErrorContains(t, replay(minute, new(0)), "give a window")
	assert.ErrorContains(t, replay(-minute, nil), "count_lag is -1m0s")
}
