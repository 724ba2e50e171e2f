package standin

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/redrive-sqs/redrive/internal/sim/broker"
)

// receive polls on the server's context and not the request's: like SQS, it can
// still take messages after its client has left.
func (s *Server) receive(c *call, q *broker.Queue) error {
	got, err := q.Receive(s.ctx, c.poll)
	if len(got) == 0 {
		return err
	}
	out := c.out
	out.object(func() {
		out.key("Messages").array(func() {
			for i := range got {
				out.object(func() { c.writeMessage(i, &got[i], q.FIFO) })
			}
		})
	})
	return nil
}

func (c *call) writeMessage(index int, d *broker.Delivery, fifo bool) {
	out := c.out
	out.field("MessageId", d.ID)
	out.field("ReceiptHandle", d.Receipt)
	out.field("Body", d.Body)
	c.bodyChecksum("MD5OfBody", index, d.Body)
	if len(c.systemNames) > 0 {
		out.key("Attributes").object(func() { c.writeSystemAttributes(d, fifo) })
	}
	attributes := c.selectHeaders(d.Attributes)
	if attributes == "" {
		return
	}
	out.checksum("MD5OfMessageAttributes", string(attributes))
	out.key("MessageAttributes").object(func() {
		for a := range attributes.All() {
			out.key(a.Name).object(func() {
				out.field("DataType", a.Type)
				if a.Binary() {
					out.field("BinaryValue", base64.StdEncoding.EncodeToString([]byte(a.Value)))
				} else {
					out.field("StringValue", a.Value)
				}
			})
		}
	})
}

func (c *call) wants(name string) bool {
	return slices.Contains(c.systemNames, name) || slices.Contains(c.systemNames, "All")
}

func (c *call) writeSystemAttributes(d *broker.Delivery, fifo bool) {
	text := func(name, value string) {
		if value != "" && c.wants(name) {
			c.out.field(name, value)
		}
	}
	number := func(name string, value int64) {
		if c.wants(name) {
			c.out.field(name, strconv.FormatInt(value, 10))
		}
	}
	number("SentTimestamp", d.SentAt.UnixMilli())
	number("ApproximateReceiveCount", int64(d.Receives))
	number("ApproximateFirstReceiveTimestamp", d.FirstReceived.UnixMilli())
	text("MessageGroupId", d.Group)
	text(traceHeader, d.Trace)
	text("DeadLetterQueueSourceArn", d.SourceARN)
	if fifo {
		text("MessageDeduplicationId", d.DeduplicationID)
		number("SequenceNumber", int64(d.Sequence))
	}
}

// selectHeaders keeps the attributes that were asked for: all, by name, or by "prefix.*".
func (c *call) selectHeaders(all broker.Attributes) broker.Attributes {
	if slices.Contains(c.headerNames, "All") || slices.Contains(c.headerNames, ".*") {
		return all
	}
	var kept []broker.Attribute
	for a := range all.All() {
		if slices.ContainsFunc(c.headerNames, func(name string) bool {
			prefix, wild := strings.CutSuffix(name, ".*")
			return name == a.Name || wild && strings.HasPrefix(a.Name, prefix)
		}) {
			kept = append(kept, a)
		}
	}
	return broker.Pack(kept)
}
