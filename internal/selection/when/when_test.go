package when_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/selection/when"
)

var now = time.Date(2026, 3, 10, 14, 0, 0, 0, time.FixedZone("", 2*60*60))

func TestTimesAsPeopleTypeThem(t *testing.T) {
	for want, texts := range map[string][]string{
		"2026-03-10T12:00:00Z":    {"now", " NOW\n", "0s"},
		"2026-03-10T10:00:00Z":    {"2h", "2h ago", "120m", "2 hours ago", "2hrs"},
		"2026-03-10T10:30:00Z":    {"1h30m", "1h 30m", "1.5h", "90 Minutes"},
		"2026-03-03T12:00:00Z":    {"7d", "1w", "1 week ago"},
		"2026-03-01T00:00:00Z":    {"2026-03-01"},
		"2026-03-01T09:30:00.25Z": {"2026-03-01T09:30:00.25Z", "2026-03-01 09:30:00,250 UTC"},
		"2026-03-01T09:30:00Z": {
			"2026-03-01T09:30:00Z", "2026-03-01t09:30z", "2026-03-01 9:30 utc", "2026-03-01 11:30+02",
			"2026-03-01T15:00:00+05:30", "2026-03-01 01:30:00 -0800",
		},
	} {
		for _, text := range texts {
			got, err := when.Parse(text, now)
			require.NoError(t, err)
			assert.Equal(t, want, got.Format(time.RFC3339Nano), text)
		}
	}
}

func TestDoubtIsRefusedWithTheFix(t *testing.T) {
	for want, texts := range map[string][]string{
		"day or the month first": {"01/02/2026", "1.2.26", "01-02-2026 10:00"},
		"has no time zone":       {"2026-03-01T09:30:00", "2026-03-01 09:30"},
		"unknown time zone":      {"2026-03-01 09:30 CST", "2026-03-01 9:30 PM", "2026-03-01T09:30+25:00"},
		"only a time of day":     {"09:30", "09:30Z", "9am"},
		"bare number":            {"0", "30", "1772357400", "20260301"},
		"not on the calendar":    {"2026-02-30", "2026-31-01", "2026-03-01T25:00Z"},
		"is not a time":          {"", "yesterday", "-2h", "3M", "3 months", "1y", "99999999999d", "1 2h"},
	} {
		for _, text := range texts {
			_, err := when.Parse(text, now)
			require.ErrorContains(t, err, want, text)
			assert.ErrorContains(t, err, strconv.Quote(text))
		}
	}
}
