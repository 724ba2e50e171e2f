package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/wire"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
	"github.com/redrive-sqs/redrive/transport"
)

const (
	// settlingTime is how long a queue must show nothing new before its counts are believed.
	settlingTime = 5 * time.Second
	// countLag is how long SQS's counts may trail the truth.
	countLag = 75 * time.Second
	// nearlyCapped is close to SQS's limit on messages in flight.
	nearlyCapped = 110_000
)

// scanState is what a run knows about how much of its queue is left.
type scanState struct {
	// LastNewAt is when the scan last made progress.
	LastNewAt time.Time `json:"last_new_at,omitzero"`
	// LostUntil is when the leases of receives that nobody recorded have lapsed.
	LostUntil time.Time `json:"lost_until,omitzero"`
	// Suspect means that a counted message may come back.
	Suspect bool `json:"suspect,omitempty"`
	// Spent means that the latest page found nothing new. Last is what it did find.
	Spent bool          `json:"spent,omitempty"`
	Last  wire.Reserved `json:"last"`
	// Newcomers counts the deliveries that were out of scope.
	Newcomers int `json:"newcomers,omitempty"`
	// SkippedInARow is the size of the latest page, if it sent nothing.
	SkippedInARow int `json:"skipped_in_a_row,omitempty"`
}

// queueSource scans a queue, whose counts lag and whose empty replies prove nothing.
type queueSource struct{ *run }

func (q queueSource) next(page *wire.Page) bool {
	w, scan := &q.window, &q.Scan
	expected := q.Opened.Total - q.Counts.Scanned - w.sum(func(p *openPage) int {
		if p.stage == reserving {
			return p.Limit
		}
		return p.found.Taken
	})
	page.Probe = expected <= 0 || scan.Spent
	mostReserving := 2
	if page.Probe || q.Opened.Ordered || q.takesTurns() {
		mostReserving = 1
	} else if q.Opened.Fleet {
		mostReserving = 4
	}
	// A page that ran out of free groups refills itself, and a second one would only take its groups.
	starved := slices.ContainsFunc(w.open, func(p *openPage) bool {
		return p.refills() && p.stage != reserving && p.found.Taken+p.found.Others < p.Limit && !p.found.Heavy
	})
	if w.reserving() >= mostReserving || starved || (scan.Spent && len(w.open) > 0) {
		return false
	}
	if !page.Probe && !q.Opened.Ordered {
		// Asking for more than is there would hold the page up for a long poll.
		page.Limit = min(page.Limit, expected+2*scan.Last.Others)
	} else if q.job.Options.Max == 0 {
		page.Limit = max(page.Limit, min(2*scan.Last.Others, largestPage))
	}
	return true
}

func (q queueSource) reserved(_ *openPage, found wire.Reserved) {
	scan := &q.Scan
	scan.Last, scan.Newcomers = found, scan.Newcomers+found.Newcomers
	if scan.Spent = found.Taken+found.Regained == 0; !scan.Spent {
		scan.LastNewAt, q.gateNote = workflow.Now(q.ctx), ""
	}
	if found.Lost {
		q.loseLeases()
	}
	q.Holds = q.Holds || found.Others > 0
	if found.Repeated > 0 {
		scan.Suspect, q.holder.due = true, true
	}
}

func (q queueSource) settled(_ *openPage, result wire.Settled) {
	scan := &q.Scan
	scan.Suspect = scan.Suspect || result.Suspect
	if scan.SkippedInARow = 0; result.Redriven+result.Planned == 0 {
		scan.SkippedInARow = min(max(2*result.Scanned, transport.MaxBatch), largestPage)
	}
	// The page may have freed groups or room in flight, or given messages back.
	if result.Released > 0 || q.Opened.Ordered || scan.Last.Capped || q.Counts.Scanned < q.Opened.Total {
		scan.Spent, scan.LastNewAt = false, workflow.Now(q.ctx)
	}
	q.holder.due = q.holder.due || q.holder.held.Waiting > 0
	if result.Lost {
		q.loseLeases()
	}
}

func (r *run) loseLeases() { r.Scan.LostUntil = workflow.Now(r.ctx).Add(r.lease() + time.Second) }

func (q queueSource) estimatedTotal() int {
	total := max(q.Opened.Total, q.Counts.Scanned)
	if most := q.job.Options.Max; most > 0 {
		return min(total, most)
	}
	return total
}

// review ends the run once the queue has shown all that it is going to.
func (q queueSource) review() {
	scan := &q.Scan
	if !scan.Spent || q.job.Follow {
		return
	}
	if q.waitedUntil.After(scan.LastNewAt) {
		scan.LastNewAt = q.waitedUntil
	}
	quiet := workflow.Now(q.ctx).Sub(scan.LastNewAt)
	agreed := q.Counts.Scanned == q.Opened.Total && q.Opened.Total > 0 && !scan.Suspect
	settled := quiet >= q.settlingTime()
	if !settled && (!agreed || !scan.Last.Dry) {
		q.gateNote = "making sure that nothing is left"
		return
	}
	q.tend(q.ctx, wire.Holding{}, q.interrupted)
	counts, err := call[wire.Gauged](q.ctx, &q.caller, wire.Gauge, wire.Gauging{Run: q.Name}, q.interrupted)
	switch {
	case err != nil:
		q.fail(err)
	case agreed && counts.Depth() <= q.Opened.Total+scan.Newcomers:
		q.endScan("")
	case settled:
		q.account(counts, quiet)
	}
}

// settlingTime is doubled when the count at the start is known or likely to have lagged.
func (q queueSource) settlingTime() time.Duration {
	if q.Opened.Total == 0 || q.Counts.Scanned > q.Opened.Total {
		return 2 * settlingTime
	}
	return settlingTime
}

// account ends a quiet scan if the queue's counts are explained, or never will be.
func (q queueSource) account(counts wire.Gauged, quiet time.Duration) {
	scan, held := &q.Scan, q.holder.held.Total
	seen, total := q.Counts.Scanned, q.Opened.Total
	hidden, waiting := counts.InFlight-held, counts.Visible+counts.Delayed
	outOfPatience := quiet >= max(countLag, q.lease()+2*settlingTime) || q.job.Kind == wire.KindWithdraw
	capped := held > 0 && (scan.Last.Capped || held >= nearlyCapped)
	blocked := held > 0 && q.Opened.Ordered
	// What waits can be newcomers or the run's own requeued messages, once all that was there at the start is settled.
	onlyNewcomers := hidden <= 0 && (waiting <= scan.Last.Newcomers || (seen == total && (capped || blocked)))
	flooded := scan.Last.Newcomers > 0 && seen >= total && !scan.Suspect
	// Messages that stay are visible again once their holds have lapsed, as in a restart of the journal.
	lapsed := q.holder.held.Lapsed
	onlyLapsed := lapsed > 0 && seen >= total && counts.Depth() <= held+lapsed
	switch {
	case seen != total && workflow.Now(q.ctx).Before(scan.LostUntil):
		q.gateNote = "waiting for messages that a crash or a lost reply left hidden; they show again within one lease"
	case blocked && seen > total && waiting == 0 && !outOfPatience:
		q.gateNote = "waiting for SQS's count, which lags, to show whether messages lie behind those that stay"
	case onlyNewcomers || flooded || onlyLapsed:
		q.endScan("")
	case capped && q.job.Options.RequeueSkipped && scan.Newcomers > 0 && !outOfPatience:
		q.tend(q.ctx, wire.Holding{ReleaseNewcomers: true}, q.interrupted)
	case capped && waiting > 0:
		q.endShort(fmt.Sprintf("about %d messages were not reached: SQS can hide no more than the %d that stay", waiting, held))
	case blocked && waiting > 0 && hidden <= 0:
		q.endShort(fmt.Sprintf("about %d messages were not reached: they are behind messages that stay in their FIFO groups", waiting))
	case outOfPatience:
		q.end(ending{state: redrive.StateIncomplete, note: fmt.Sprintf(
			"SQS still counts about %d messages that no receive returned; another consumer may be holding them, so run again later",
			max(hidden, 0)+waiting)})
	default:
		q.gateNote = fmt.Sprintf("SQS counts about %d more messages than it returns; waiting for them, or for its count to catch up",
			max(hidden, 0)+waiting)
	}
}

// endScan ends a run that has seen all it was to see.
func (r *run) endScan(note string) {
	if blocked := r.Counts.Causes[string(cause.BehindHeld)]; blocked > 0 {
		r.endShort(fmt.Sprintf("%d matching messages are behind messages that stay in their FIFO groups", blocked))
	} else {
		r.end(ending{state: redrive.StateCompleted, note: note})
	}
}

// endShort ends a run that the messages which stay have cut short.
func (r *run) endShort(why string) {
	switch options := r.job.Options; {
	case options.DryRun || options.Copy || r.job.Kind != wire.KindRedrive:
	case options.RequeueSkipped:
		why += "; `redrive report` shows those that could not be sent or requeued"
	default:
		why += "; --requeue-skipped (requeue_skipped) reaches past skipped messages"
	}
	r.end(ending{state: redrive.StateIncomplete, note: why})
}
