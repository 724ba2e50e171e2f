package triage

import (
	"slices"
	"time"

	"github.com/redrive-sqs/redrive"
)

const (
	day        = 24 * time.Hour
	maxBuckets = 12
)

// steps are the lengths that a bucket may have. The last is doubled for a longer span.
var steps = []time.Duration{
	time.Second, 5 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day,
}

// Timeline counts failures in equal, adjacent spans of time.
type Timeline struct {
	Step    redrive.Duration `json:"step"`
	Buckets []Bucket         `json:"buckets"`
}

// Bucket counts the failures from Start until the next bucket's.
type Bucket struct {
	Start time.Time `json:"start"`
	Count int       `json:"count"`
}

// newTimeline has no buckets when first is zero.
func newTimeline(first, last time.Time) Timeline {
	t := Timeline{Buckets: []Bucket{}}
	if first.IsZero() {
		return t
	}
	step := steps[0]
	for i := 1; last.Sub(first.Truncate(step))/step >= maxBuckets; i++ {
		step *= 2
		if i < len(steps) {
			step = steps[i]
		}
	}
	t.Step = redrive.Duration(step)
	for start := first.Truncate(step); !start.After(last); start = start.Add(step) {
		t.Buckets = append(t.Buckets, Bucket{Start: start})
	}
	return t
}

func (t Timeline) add(at time.Time) {
	for i := len(t.Buckets) - 1; i >= 0; i-- {
		if !at.Before(t.Buckets[i].Start) {
			t.Buckets[i].Count++
			return
		}
	}
}

// peak is the largest count. There must be a bucket.
func (t Timeline) peak() int {
	return slices.MaxFunc(t.Buckets, func(a, b Bucket) int { return a.Count - b.Count }).Count
}

// layout is the shortest that tells the buckets apart.
func (t Timeline) layout() string {
	switch step := t.step(); {
	case step < time.Minute:
		return time.DateTime
	case step >= day:
		return time.DateOnly
	}
	return minute
}

func (t Timeline) step() time.Duration { return time.Duration(t.Step) }
