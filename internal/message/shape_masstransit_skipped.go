package message

import "strings"

// massTransitSkipped matches a message that MassTransit set aside because its queue had no consumer for it.
func massTransitSkipped(v *View) (facts, bool) {
	return facts{error: "no consumer on its queue takes this type of message"}, v.wasSkipped()
}

func (v *View) wasSkipped() bool { return v.header("MT-Reason") == "dead-letter" }

// OriginFromQueueName gives a skipped MassTransit message, which names no origin, the one
// that the name of its DLQ implies: MassTransit moves from QUEUE to QUEUE_skipped.
func (v *View) OriginFromQueueName(dlq string) {
	if v.Origin != "" || !v.wasSkipped() {
		return
	}
	name := strings.TrimSuffix(dlq, ".fifo")
	if queue, found := strings.CutSuffix(name, "_skipped"); found && queue != "" {
		v.Origin = queue + dlq[len(name):]
	}
}
