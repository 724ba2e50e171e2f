package console

import (
	"net/url"
	"time"

	"github.com/redrive-sqs/redrive/internal/triage"
)

// chart is a timeline as bars.
type chart struct {
	Bars     []bar
	From, To time.Time
}

// bar has its top and height in percent of the chart's.
type bar struct {
	triage.Bucket
	Top, Height int
	Label       string
	// Link leads to its messages.
	Link string
}

func newChart(timeline triage.Timeline, log string) (c chart) {
	const lowest = 2
	peak, layout := 1, "15:04"
	if step := time.Duration(timeline.Step); step < time.Minute {
		layout = time.TimeOnly
	} else if step >= 24*time.Hour {
		layout = "2 Jan"
	} else if step >= 3*time.Hour {
		layout = "Mon 15h"
	}
	for _, bucket := range timeline.Buckets {
		peak = max(peak, bucket.Count)
	}
	for _, bucket := range timeline.Buckets {
		c.From, c.To = timeline.Buckets[0].Start, bucket.Start.Add(time.Duration(timeline.Step))
		height := max(100*bucket.Count/peak, lowest)
		span := url.Values{"since": {bucket.Start.UTC().Format(time.RFC3339)}, "until": {c.To.UTC().Format(time.RFC3339)}}
		c.Bars = append(c.Bars, bar{bucket, 100 - height, height, bucket.Start.UTC().Format(layout), link("/logs/"+log+"/messages", span)})
	}
	return c
}
