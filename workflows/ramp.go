package workflows

import (
	"math"
	"time"
)

// ramp climbs in a straight line from a trickle to a rate. Its position is the
// number of messages sent and not the clock, so a pause or a long scan uses none of it up.
type ramp struct {
	top  float64
	time time.Duration
}

// rateAt is the rate once so many messages are sent. A rate that grows by a each
// second has sent (r² - r₀²) / 2a messages when it reaches r.
func (r ramp) rateAt(sent int) float64 {
	trickle := max(r.top/100, min(1, r.top/10))
	return min(r.top, math.Sqrt(trickle*trickle+2*(r.top-trickle)/r.time.Seconds()*float64(sent)))
}

// pageRate is the steady rate at which the next count messages take as long as on the ramp.
func (r ramp) pageRate(sent, count int) float64 { return (r.rateAt(sent) + r.rateAt(sent+count)) / 2 }

// pageSize is a second's worth of messages.
func (r ramp) pageSize(sent int) int { return int(math.Ceil(r.rateAt(sent))) }

// ramp returns the run's ramp, and false if it has none, or set_rate has replaced it.
func (r *runContext) ramp() (ramp, bool) {
	o := r.options
	return ramp{o.Rate, time.Duration(o.Ramp)}, o.Ramp > 0 && !o.DryRun && r.window.rate == o.Rate
}

// sentBefore is how many messages the run will have sent before the page with that number.
func (r *runContext) sentBefore(number int) int {
	return r.sent() + r.window.sum(func(p *openPage) int {
		if p.Number < number {
			return p.Quota
		}
		return 0
	})
}
