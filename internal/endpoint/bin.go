package endpoint

import (
	"context"
	"math"
	"slices"

	"github.com/redrive-sqs/redrive/transport"
)

// Bin is the sink of a discard. It accepts every message and keeps none.
type Bin struct{}

// Target implements [Sink].
func (Bin) Target() Target {
	return Target{Name: "(deleted)", MaxBatch: 256, MaxBatchBytes: math.MaxInt, MaxMessageBytes: math.MaxInt, InCommit: true}
}

// Send implements [Sink].
func (Bin) Send(_ context.Context, batch []transport.Outgoing) []Result {
	return slices.Repeat([]Result{{Outcome: Accepted}}, len(batch))
}
