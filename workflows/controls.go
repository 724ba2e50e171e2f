package workflows

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/wire"
)

// controls are what the signals have asked for.
type controls struct {
	Paused bool    `json:"paused,omitempty"`
	Rate   float64 `json:"rate,omitempty"`
	// RateSet means that Rate came from a signal.
	RateSet bool `json:"rate_set,omitempty"`
	// Refused says why the last set_rate was not obeyed.
	Refused string `json:"refused,omitempty"`
}

// listen keeps c up to date, and calls changed after each signal.
func (c *controls) listen(ctx workflow.Context, changed func()) {
	pause, resume := workflow.GetSignalChannel(ctx, redrive.SignalPause), workflow.GetSignalChannel(ctx, redrive.SignalResume)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			c.Paused = receivePauseOrResume(ctx, pause, resume)
			changed()
		}
	})
	rates := workflow.GetSignalChannel(ctx, redrive.SignalSetRate)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			var payload json.RawMessage
			rates.Receive(ctx, &payload)
			c.setRate(payload)
			changed()
		}
	})
}

// receivePauseOrResume waits for either signal, and reports whether the last was a
// pause. When several arrive together, Temporal only shows which came first. The
// times in their payloads order the rest, and without times a pause wins.
func receivePauseOrResume(ctx workflow.Context, pause, resume workflow.ReceiveChannel) (paused bool) {
	if pause.Len()+resume.Len() == 0 {
		workflow.NewSelector(ctx).
			AddReceive(pause, func(c workflow.ReceiveChannel, _ bool) { paused = c.ReceiveAsync(nil) }).
			AddReceive(resume, func(c workflow.ReceiveChannel, _ bool) { c.ReceiveAsync(nil) }).
			Select(ctx)
	}
	pauses, pausedAt := drainSignals(pause)
	resumes, resumedAt := drainSignals(resume)
	switch {
	case pauses && resumes:
		return pausedAt.IsZero() || !resumedAt.After(pausedAt)
	case pauses || resumes:
		return pauses
	default:
		return paused
	}
}

// drainSignals reads the waiting signals. It reports whether there were any, and the time in the last.
func drainSignals(signals workflow.ReceiveChannel) (found bool, at time.Time) {
	for {
		var payload json.RawMessage
		if !signals.ReceiveAsync(&payload) {
			return found, at
		}
		var order wire.Order
		//workflowcheck:ignore encoding/json only caches what it learns of types
		_ = json.Unmarshal(payload, &order) // Any payload will do, and so will none.
		found, at = true, order.At
	}
}

// setRate takes 50, "50" or {"rate": 50}.
func (c *controls) setRate(payload json.RawMessage) {
	var wrapped struct{ Rate json.RawMessage }
	//workflowcheck:ignore encoding/json only caches what it learns of types
	if json.Unmarshal(payload, &wrapped) == nil {
		payload = wrapped.Rate
	}
	rate, err := strconv.ParseFloat(strings.Trim(string(payload), `" `), 64)
	if err != nil || redrive.ValidateRate(rate) != nil {
		c.Refused = "a set_rate signal was ignored: give it a number of messages a second, or 0 for no limit"
		return
	}
	c.Rate, c.RateSet, c.Refused = rate, true, ""
}

// yield lets every other coroutine run, so that no signal that has arrived is left unread.
func yield(ctx workflow.Context) {
	ran := false
	workflow.Go(ctx, func(workflow.Context) { ran = true })
	await(ctx, func() bool { return ran })
}

// await takes a disconnected context, on which waiting cannot fail.
func await(ctx workflow.Context, condition func() bool) { _ = workflow.Await(ctx, condition) }

// awaitFor is await with a time limit. It reports whether the condition came true.
func awaitFor(ctx workflow.Context, limit time.Duration, condition func() bool) bool {
	if condition() {
		return true
	}
	ctx, cancelTimer := workflow.WithCancel(ctx)
	defer cancelTimer()
	timer := workflow.NewTimer(ctx, limit)
	await(ctx, func() bool { return condition() || timer.IsReady() })
	return condition()
}

// historyIsLong reports whether it is time to continue as new.
func historyIsLong(ctx workflow.Context) bool {
	const maxEvents = 4096
	info := workflow.GetInfo(ctx)
	return info.GetContinueAsNewSuggested() || info.GetCurrentHistoryLength() > maxEvents
}
