package standin

import (
	"slices"
	"strconv"
	"strings"

	"github.com/redrive-sqs/redrive/internal/sim/broker"
	"github.com/redrive-sqs/redrive/transport"
)

const traceHeader = "AWSTraceHeader"

func (c *call) checkBatch() error {
	if !c.batch() {
		return nil
	}
	if err := broker.CheckBatch(len(c.entries)); err != nil {
		return err
	}
	for i := range c.entries {
		id := c.entries[i].id
		if id == "" || len(id) > 80 || strings.ContainsFunc(id, badInEntryID) {
			return refuse(invalidBatchEntryID, "A batch entry id can only contain alphanumeric characters, hyphens and underscores. It can be at most 80 letters long.")
		}
		for j := range i {
			if c.entries[j].id == id {
				return refuse(batchEntryIDsNotDistinct, "Id "+id+" repeated.")
			}
		}
	}
	return nil
}

func badInEntryID(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

func (s *Server) send(c *call, q *broker.Queue) error {
	batch := make([]broker.Outgoing, len(c.entries))
	for i := range c.entries {
		batch[i] = c.entries[i].Outgoing
	}
	if c.batch() {
		if err := broker.CheckBatchSize(batch); err != nil {
			return err
		}
	}
	sent, err := q.Send(batch)
	if err != nil {
		return err
	}
	for i := range sent {
		c.entries[i].Err = sent[i].Err
	}
	return c.answer(func(i int) {
		m := &batch[i]
		c.out.field("MessageId", sent[i].ID)
		c.bodyChecksum("MD5OfMessageBody", i, m.Body)
		c.out.checksum("MD5OfMessageAttributes", string(m.Attributes))
		if m.Trace != "" {
			system := broker.PackHeaders(transport.Headers{traceHeader: {Type: "String", Value: m.Trace}})
			c.out.checksum("MD5OfMessageSystemAttributes", string(system))
		}
		if q.FIFO {
			c.out.field("SequenceNumber", strconv.FormatUint(sent[i].Sequence, 10))
		}
	})
}

func (c *call) bodyChecksum(name string, index int, body string) {
	if slices.Contains(c.verdict.CorruptChecksums, index) {
		body += "corrupt"
	}
	c.out.checksum(name, body)
}

func (s *Server) deleteMessages(c *call, q *broker.Queue) error {
	return c.settle(func(e *entry) error { return q.Delete(e.receipt) })
}

func (s *Server) changeVisibility(c *call, q *broker.Queue) error {
	return c.settle(func(e *entry) error { return q.ChangeVisibility(e.receipt, e.visibility) })
}

func (c *call) settle(apply func(*entry) error) error {
	for i := range c.entries {
		if e := &c.entries[i]; e.Err == nil {
			e.Err = apply(e)
		}
	}
	return c.answer(func(int) {})
}

// answer replies for the entries in the single or the batch form. Details
// writes the members of an entry that succeeded.
func (c *call) answer(details func(index int)) error {
	out := c.out
	if !c.batch() {
		out.object(func() { details(0) })
		return c.entries[0].Err
	}
	out.object(func() {
		out.key("Successful").array(func() {
			for i := range c.entries {
				if e := &c.entries[i]; e.Err == nil {
					out.object(func() {
						out.field("Id", e.id)
						details(i)
					})
				}
			}
		})
		out.key("Failed").array(func() {
			for i := range c.entries {
				if e := &c.entries[i]; e.Err != nil {
					out.object(func() { writeFailure(out, e.id, refusal(e.Err)) })
				}
			}
		})
	})
	return nil
}

func writeFailure(out reply, id string, e *broker.Error) {
	out.field("Id", id)
	out.field("Code", legacyCode(e.Code))
	out.field("Message", e.Text)
	out.key("SenderFault").boolean(e.Code != InternalError)
}
