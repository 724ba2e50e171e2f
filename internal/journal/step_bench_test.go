package journal

import (
	"slices"
	"strings"
	"testing"
)

// BenchmarkEncodeStep encodes the three steps that every message passes through.
func BenchmarkEncodeStep(b *testing.B) {
	const pageSize, batchSize = 2048, 10
	entry := Entry{Message: releasedMessage(), ReceivedAt: second(1), LeaseUntil: second(2), State: Reserved}
	entry.Message.Body = strings.Repeat("x", 1000)
	plan := Plan{Action: Send, Target: "target", Edit: releasedStep().Plans[0].Plan.Edit}
	steps := map[string]step{
		"received": {Received: slices.Repeat([]Entry{entry}, pageSize)},
		"plans":    {Plans: slices.Repeat([]planned{{1, plan}}, pageSize)},
		"changes":  {Changes: slices.Repeat([]Change{{Index: 1, State: Published, SentID: "sent"}}, batchSize)},
	}
	for name, s := range steps {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(encodeStep(s))
			}
		})
	}
}
