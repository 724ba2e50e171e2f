package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/redrive-sqs/redrive/internal/wire"
)

// holder keeps hidden the messages that a run holds outside its pages. It runs one Hold activity at a time.
type holder struct {
	*runContext
	// active is set while there may be such messages.
	active *bool
	busy   bool
	// due asks for a renewal now, and suspended for none.
	due, suspended bool
	// held is what the last Hold activity counted.
	held wire.Held
}

// startRenewing renews the holds four times a lease, for as long as there are any.
func (h *holder) startRenewing() {
	h.due = *h.active
	wanted := func() bool { return *h.active && !h.suspended && !h.isEnding() }
	workflow.Go(h.ctx, func(ctx workflow.Context) {
		for {
			await(ctx, wanted)
			awaitFor(ctx, h.lease()/4, func() bool { return h.due || !*h.active })
			h.due = false
			if wanted() {
				h.update(ctx, wire.Holding{}, func() bool { return h.interrupted() || h.suspended })
			}
		}
	})
}

// update renews the holds, except those that the request releases.
func (h *holder) update(ctx workflow.Context, request wire.Holding, abandon func() bool) {
	await(ctx, func() bool { return !h.busy })
	if !*h.active {
		return
	}
	h.busy, request.Run = true, h.Name
	held, err := call[wire.Held](ctx, &h.caller, wire.Hold, request, abandon)
	h.busy = false
	if err == nil {
		h.held = held
	}
	h.fail(err)
}

// releaseAll makes every held message visible again. No page may be open.
func (h *holder) releaseAll() {
	h.update(h.ctx, wire.Holding{ReleaseAll: true}, h.afterOneLease())
	*h.active, h.held = false, wire.Held{}
}
