package workflows

import (
	"fmt"
	"math"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/redrive-sqs/redrive/internal/wire"
)

const (
	// lookEvery spaces the readings of a target that has no room, and freshFor those of one that has.
	lookEvery = time.Second
	freshFor  = 5 * time.Second
	// unmovedFor is how long a count that has ignored our sends is taken to be stale.
	unmovedFor = 3 * time.Second
	// mostTargets bounds what a run remembers and gauges.
	mostTargets = 100
)

// depthState is the latest reading of the deepest target.
type depthState struct {
	ReadAt time.Time `json:"read_at,omitzero"`
	Depth  int       `json:"depth,omitempty"`
	// Sent is how many messages the run had sent by then, and Ceiling how many it may have sent in all.
	Sent    int `json:"sent,omitempty"`
	Ceiling int `json:"ceiling,omitempty"`
	// Live means that the count has been seen to follow our sends at once.
	Live bool `json:"live,omitempty"`
	// Unchanged counts the readings in a row that told nothing new.
	Unchanged int `json:"unchanged,omitempty"`
	// Recent has how many sends each page made, for as long as count_lag counts them.
	Recent []sample `json:"recent,omitempty"`
}

// recordSends merges samples that are close in time, so that a long lag keeps few of them.
func (d *depthState) recordSends(now time.Time, lag time.Duration, sends int) {
	const mostSamples = 50
	if lag == 0 || sends == 0 {
		return
	}
	step := lag / mostSamples
	at := now.Truncate(step).Add(step)
	if last := len(d.Recent) - 1; last >= 0 && d.Recent[last].At.Equal(at) {
		d.Recent[last].Count += sends
	} else {
		d.Recent = append(d.Recent, sample{At: at, Count: sends})
	}
}

// sendsAfter counts the sends that a count taken at that time cannot show. It forgets the older ones.
func (d *depthState) sendsAfter(at time.Time) (sends int) {
	d.Recent = slices.DeleteFunc(d.Recent, func(s sample) bool { return !s.At.After(at) })
	for _, s := range d.Recent {
		sends += s.Count
	}
	return sends
}

func (r *run) countLag() time.Duration { return time.Duration(r.job.Options.CountLag) }

// nextLook slows down for a target that nobody is consuming, since Temporal Cloud bills each look.
func (d depthState) nextLook() time.Duration {
	const patientAfter = 60
	if d.Unchanged > patientAfter {
		return freshFor
	}
	return lookEvery
}

func (r *run) limitsDepth() bool { return r.depthLimit > 0 && !r.job.Options.DryRun }

func (r *run) depthCeiling() int {
	switch {
	case !r.limitsDepth():
		return math.MaxInt
	case len(r.Targets) == 0 && r.countLag() > 0 && len(r.window.open) > 0:
		return 0 // Only the first page to meet a target is cut to its room.
	case len(r.Targets) == 0:
		return r.sent() + r.depthLimit // The first page finds the targets, and reads them before it sends.
	default:
		return r.Depth.Ceiling
	}
}

// room is how many messages a target of the given depth takes. A replay's window
// is a most, and max_target_depth a depth past which to wait.
func (r *run) room(depth int) int {
	if r.replay == nil && depth == r.depthLimit && r.countLag() == 0 {
		return 1
	}
	return max(0, r.depthLimit-depth)
}

// watchTargets reads the targets when the last reading is used up or old.
func (r *run) watchTargets() {
	if !r.limitsDepth() || len(r.Targets) == 0 {
		return
	}
	age := workflow.Now(r.ctx).Sub(r.Depth.ReadAt)
	usedUp := r.Depth.Ceiling <= r.sent() && len(r.window.open) == 0
	if age < lookEvery || (!usedUp && age < freshFor) {
		return
	}
	reading, ok := r.readTargets()
	if !ok {
		return
	}
	if r.Depth.Ceiling, r.gateNote = r.Depth.Sent+r.room(reading.Depth()), ""; r.Depth.Ceiling <= r.sent() {
		r.gateNote = fmt.Sprintf("waiting for the consumer: %s holds %d messages, and the limit is %d", reading.Name, reading.Depth(), r.depthLimit)
		if len(r.Depth.Recent) > 0 {
			r.gateNote += fmt.Sprintf(" (count_lag adds the sends of the last %s to its count)", r.countLag())
		}
	}
}

// readTargets reports false for a reading that may not yet show the run's latest sends.
func (r *run) readTargets() (wire.Gauged, bool) {
	d, sent := &r.Depth, r.sent()
	uncounted := d.sendsAfter(workflow.Now(r.ctx).Add(-r.countLag()))
	reading, err := call[wire.Gauged](r.ctx, &r.caller, wire.Gauge, wire.Gauging{Run: r.Name, Targets: r.Targets}, r.interrupted)
	if err != nil {
		r.fail(err)
		return reading, false
	}
	reading.Visible += uncounted
	now, moved := workflow.Now(r.ctx), reading.Depth() != d.Depth
	if sent > d.Sent && r.countLag() == 0 {
		sinceSend := now.Sub(r.Meter.LastAt)
		d.Live = d.Live || (reading.Depth() >= d.Depth+sent-d.Sent && sinceSend < unmovedFor)
		if !moved && !d.Live && sinceSend < unmovedFor {
			d.ReadAt = now
			return reading, false
		}
	}
	if d.Unchanged++; moved || sent > d.Sent {
		d.Unchanged = 0
	}
	d.ReadAt, d.Depth, d.Sent = now, reading.Depth(), sent
	return reading, true
}

// meetTargets notes where a page's messages go, and cuts its quota to the room
// in those targets that the run had not known.
func (r *run) meetTargets(ctx workflow.Context, p *openPage, targets []string) error {
	if !r.limitsDepth() && !r.watchesBounces() {
		return nil
	}
	fresh := slices.DeleteFunc(targets, func(target string) bool { return slices.Contains(r.Targets, target) })
	if len(fresh) > 0 && r.limitsDepth() {
		reading, err := call[wire.Gauged](ctx, &r.caller, wire.Gauge, wire.Gauging{Run: r.Name, Targets: fresh}, p.halted)
		if err != nil {
			return err
		}
		// The next pages wait for a reading of all the targets together.
		p.Quota, r.Depth.Ceiling = min(p.Quota, r.room(reading.Depth())), 0
	}
	for _, target := range fresh {
		if len(r.Targets) < mostTargets && !slices.Contains(r.Targets, target) {
			r.Targets = append(r.Targets, target)
		}
	}
	return nil
}
