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
	if err := broker.CheckBatch(len(c.Entries)); err != nil {
		return err
	}
	for i := range c.Entries {
		id := c.Entries[i].ID
		if id == "" || len(id) > 80 || strings.ContainsFunc(id, badInEntryID) {
			return refuse(invalidBatchEntryID, "A batch entry id can only contain alphanumeric characters, hyphens and underscores. It can be at most 80 letters long.")
		}
		for j := range i {
			if c.Entries[j].ID == id {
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
	batch := make([]broker.Outgoing, len(c.Entries))
	for i := range c.Entries {
		batch[i] = c.Entries[i].outgoing()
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
		c.Entries[i].err = sent[i].Err
	}
	return c.answer(func(i int) entryResult {
		m := &batch[i]
		result := entryResult{MessageID: sent[i].ID, MD5OfMessageBody: c.bodyChecksum(i, m.Body), MD5OfMessageAttributes: checksum(string(m.Attributes))}
		if m.Trace != "" {
			system := broker.PackHeaders(transport.Headers{traceHeader: {Type: "String", Value: m.Trace}})
			result.MD5OfMessageSystemAttributes = checksum(string(system))
		}
		if q.FIFO {
			result.SequenceNumber = strconv.FormatUint(sent[i].Sequence, 10)
		}
		return result
	})
}

func (c *call) bodyChecksum(index int, body string) string {
	if slices.Contains(c.verdict.CorruptChecksums, index) {
		body += "corrupt"
	}
	return checksum(body)
}

func (s *Server) deleteMessages(c *call, q *broker.Queue) error {
	return c.settle(func(e *entry) error { return q.Delete(e.ReceiptHandle) })
}

func (s *Server) changeVisibility(c *call, q *broker.Queue) error {
	return c.settle(func(e *entry) error { return q.ChangeVisibility(e.ReceiptHandle, e.VisibilityTimeout.duration()) })
}

func (c *call) settle(apply func(*entry) error) error {
	for i := range c.Entries {
		if e := &c.Entries[i]; e.err == nil {
			e.err = apply(e)
		}
	}
	return c.answer(func(int) entryResult { return entryResult{} })
}

// answer replies for the entries, in the single or the batch form. success gives
// the result of an entry that did not fail.
func (c *call) answer(success func(index int) entryResult) error {
	if !c.batch() {
		c.reply.entryResult = success(0)
		return c.Entries[0].err
	}
	successful, failed := []entryResult{}, []entryResult{}
	c.reply.Successful, c.reply.Failed = &successful, &failed
	for i, e := range c.Entries {
		if e.err == nil {
			result := success(i)
			result.ID = e.ID
			successful = append(successful, result)
			continue
		}
		failure := refusal(e.err)
		failed = append(failed, entryResult{
			ID: e.ID, Code: legacyCode(failure.Code), Message: failure.Text, SenderFault: new(failure.Code != InternalError),
		})
	}
	return nil
}
