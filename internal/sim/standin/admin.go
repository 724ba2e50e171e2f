package standin

import (
	"slices"
	"strings"
	"time"

	"github.com/redrive-sqs/redrive/internal/sim/broker"
)

const (
	maxListed     = 1000
	purgeInterval = time.Minute
)

func (s *Server) createQueue(c *call) error {
	if strings.HasSuffix(c.name.Name, ".fifo") != (c.Attributes["FifoQueue"] == "true") {
		return refuse(InvalidParameterValue, "The name of a FIFO queue, and of no other, must end with the .fifo suffix.")
	}
	delete(c.Attributes, "FifoQueue")
	settings, err := applyAttributes(Settings{}.WithDefaults(), c.Attributes)
	if err != nil {
		return err
	}
	q, err := s.broker.Create(c.name, settings)
	if err != nil {
		// Creating a queue again succeeds if it changes nothing.
		q, _ = s.broker.Queue(c.arn)
		if q == nil {
			return err
		}
		current := q.Settings()
		if asked, _ := applyAttributes(current, c.Attributes); asked != current {
			return err
		}
	}
	return s.getURL(c, q)
}

func (s *Server) getURL(c *call, q *broker.Queue) error {
	c.reply.QueueURL = s.queueURL(q)
	return nil
}

func (s *Server) deleteQueue(_ *call, q *broker.Queue) error {
	q.Drop()
	return nil
}

func (s *Server) purge(_ *call, q *broker.Queue) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.Clock()
	if now.Sub(s.purged[q]) < purgeInterval {
		return refuse(purgeQueueInProgress, "Only one PurgeQueue operation on "+q.Name.Name+" is allowed every 60 seconds.")
	}
	s.purged[q] = now
	q.Purge()
	return nil
}

func (s *Server) listSources(c *call, dlq *broker.Queue) error {
	c.reply.SourceURLs = &[]string{}
	return s.list(c, c.reply.SourceURLs, s.broker.Sources(dlq))
}

// list puts one page in urls. Without MaxResults it cuts the list short and does not say so.
func (s *Server) list(c *call, urls *[]string, queues []*broker.Queue) error {
	limit := maxListed
	if c.MaxResults != nil {
		limit = *c.MaxResults
	}
	if limit < 1 || limit > maxListed {
		return refuse(InvalidParameterValue, "MaxResults must be an integer between 1 and 1000.")
	}
	queues = slices.DeleteFunc(queues, func(q *broker.Queue) bool { return q.Name.Name <= c.NextToken })
	page := queues[:min(limit, len(queues))]
	for _, q := range page {
		*urls = append(*urls, s.queueURL(q))
	}
	if c.MaxResults != nil && len(queues) > limit {
		c.reply.NextToken = page[limit-1].Name.Name
	}
	return nil
}
