package demo

import (
	"context"
	"fmt"
	"math"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/bypass"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

const newOrders = 5

// consumed is what a consumer of both queues saw and did.
type consumed struct {
	deliveries map[delivery]int
	// The effects that ran, and those that were skipped, by queue.
	effects, bypassed map[string]int
}

// consume adds orders that are no replay, and then handles all that the queues hold.
func (s *queues) consume(ctx context.Context) consumed {
	for number := range newOrders {
		s.orders.Put(standin.Message{Body: fmt.Sprintf(`{"new_order":%d}`, number)})
	}
	c := consumed{map[delivery]int{}, map[string]int{}, map[string]int{}}
	for _, queue := range []*standin.Queue{s.orders, s.emails} {
		for _, m := range queue.Take(math.MaxInt) {
			c.deliveries[delivery{queue.Name, m.Body}]++
			ctx := bypass.NewContext(ctx, m.Headers.Get(bypass.Header))
			_ = bypass.BypassExternalEffects(ctx, func() error { // A real one charges the card or sends the email.
				c.effects[queue.Name]++
				return nil
			})
			if bypass.IsReplay(ctx) {
				c.bypassed[queue.Name]++
			}
		}
	}
	return c
}

type check struct {
	holds bool
	claim string
}

// checks compares the run's counts with what the queues held.
func (s *queues) checks(c consumed, p redrive.Progress) []check {
	var arrived, duplicates int
	for wanted := range s.expected {
		if n := c.deliveries[wanted]; n > 0 {
			arrived, duplicates = arrived+1, duplicates+n-1
		}
	}
	left, orders, emails := s.dlq.Messages(), s.orders.Name, s.emails.Name
	return []check{
		{
			arrived == len(s.expected) && len(c.deliveries) == arrived+newOrders,
			fmt.Sprintf("nothing lost: %d of %d reached their own queue intact", arrived, len(s.expected)),
		},
		{
			len(left) == 1 && left[0].ID == s.damaged.ID && left[0].Body == s.damaged.Body,
			fmt.Sprintf("the damaged message is untouched, and the DLQ holds %d", len(left)),
		},
		{
			p.State == redrive.StateCompleted && p.Redriven == len(s.expected) && p.Failed == 1 && p.Scanned == p.Redriven+p.Failed,
			fmt.Sprintf("exact counts: %d scanned = %d redriven + %d failed", p.Scanned, p.Redriven, p.Failed),
		},
		{
			duplicates <= p.Uncertain,
			fmt.Sprintf("%d duplicates from the crash, within the %d reported as uncertain", duplicates, p.Uncertain),
		},
		{
			c.bypassed[orders]+c.bypassed[emails] == arrived+duplicates && p.Bypassed == p.Redriven,
			fmt.Sprintf("effects bypassed on every replay: %d in %s, %d in %s", c.bypassed[orders], orders, c.bypassed[emails], emails),
		},
		{
			c.effects[orders] == newOrders && c.effects[emails] == 0,
			fmt.Sprintf("%d cards charged, for the %d new orders; %d emails sent", c.effects[orders], newOrders, c.effects[emails]),
		},
	}
}
