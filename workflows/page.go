package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/wire"
)

type stage int

const (
	reserving stage = iota
	resetting
	publishing
	acking
)

// openPage is a page on its way through the four activities.
type openPage struct {
	wire.Page
	run   *run
	stage stage
	found wire.Reserved
}

// mayTake is the most messages that the page can still turn out to hold.
func (p *openPage) mayTake() int {
	if p.stage == reserving || p.refills() {
		return p.Limit
	}
	return p.found.Taken
}

// refills reports whether Publish may take more messages, as it does from a FIFO queue.
func (p *openPage) refills() bool { return p.run.Opened.Ordered && p.run.replay == nil }

func (p *openPage) halted() bool {
	return p.Number < p.run.window.haltedBelow || p.run.interrupted()
}

func (p *openPage) enter(next stage) {
	p.stage = next
	p.run.changed()
}

// move takes the page as far as it can go, and always through Ack.
func (p *openPage) move(ctx workflow.Context) {
	r := p.run
	found, err := call[wire.Reserved](ctx, &r.caller, wire.Reserve, p.Page, p.halted)
	if err == nil {
		p.found, r.window.heavy = found, found.Heavy
		r.source.reserved(p, found)
		if found.Taken == 0 {
			return
		}
		p.enter(resetting)
		p.Quota = min(p.Quota, p.mayTake())
		err = p.resetAndPublish(ctx)
	} else if r.replay != nil {
		err = r.replay.failedToRead(ctx, p, err)
	}
	r.fail(err)
	p.enter(acking)
	p.ack(ctx)
}

func (p *openPage) resetAndPublish(ctx workflow.Context) error {
	r := p.run
	if p.halted() {
		return nil
	}
	prepared, err := call[wire.Prepared](ctx, &r.caller, wire.Reset, p.Page, p.halted)
	if err != nil {
		return err
	} else if prepared.Ready == 0 {
		// It sends nothing, but a cursor must reach what it skips or fails.
		await(ctx, func() bool { return r.job.Cursor == "" || p.hasTurn() || p.halted() })
		return nil
	}
	if !p.refills() {
		p.Quota = min(p.Quota, prepared.Ready)
	}
	if err := r.meetTargets(ctx, p, prepared.Targets); err != nil {
		return err
	}
	if err := r.testCounts(ctx, p); err != nil {
		return err
	}
	p.enter(publishing)
	await(ctx, func() bool { return p.hasTurn() || p.halted() })
	if p.halted() {
		return nil
	}
	r.Meter.begin(workflow.Now(ctx), r.sent())
	published, err := call[wire.Published](ctx, &r.caller, wire.Publish, p.Page, p.halted)
	if published.Retried && p.refills() {
		r.loseLeases()
	}
	if published.Unfinished && r.replay != nil {
		r.window.restart = true // What follows in the log must not overtake it.
	}
	return err
}

// hasTurn lets a page that keeps a log's order go only once those before it
// have closed: until then they may give entries back, and have not moved the cursor.
func (p *openPage) hasTurn() bool {
	r := p.run
	return !r.takesTurns() || !slices.ContainsFunc(r.window.open, func(other *openPage) bool {
		return other.Number < p.Number && (other.stage != acking || r.keepsLogOrder())
	})
}

func (p *openPage) ack(ctx workflow.Context) {
	r := p.run
	// While the queue cannot be reached the run waits. A pause or an end waits
	// for one lease, after which nothing is hidden, and leaves the acks owed.
	lapsed := r.afterALease()
	result, err := call[wire.Settled](ctx, &r.caller, wire.Ack, p.Page, func() bool { return p.halted() && lapsed() })
	if err == errAbandoned { //nolint:errorlint // It is never wrapped.
		p.GiveUp = true
		result, err = call[wire.Settled](ctx, &r.caller, wire.Ack, p.Page, func() bool { return false })
	}
	if err != nil {
		r.fail(err)
		return
	}
	wire.Add(&r.Counts, result.Counts)
	r.Holds = r.Holds || result.Holds
	if result.Scanned > 0 {
		r.window.fruitless = 0
	} else if !p.halted() && p.Quota > 0 && !result.TargetDown {
		r.window.fruitless++
	}
	if result.Redriven+result.Planned > 0 {
		r.Meter.record(workflow.Now(ctx), r.sent())
	}
	r.Depth.recordSends(workflow.Now(ctx), r.countLag(), result.Redriven+result.Uncertain)
	r.source.settled(p, result)
	if result.Stop != "" {
		r.end(ending{redrive.StateFailed, wire.ErrStop, result.Stop})
	}
}
