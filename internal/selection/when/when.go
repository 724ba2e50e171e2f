// Package when reads a time as people type it, and refuses to guess.
package when

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/redrive-sqs/redrive"
)

const forms = "an age such as 2h or 3d, a date such as 2026-01-31, or a time such as 2026-01-31T15:04:05Z"

var (
	datePattern      = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:(?:[Tt]| +)(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)? *(.*))?$`)
	offsetPattern    = regexp.MustCompile(`^([+-](?:[01]\d|2[0-3]))(?::?([0-5]\d))?$`)
	localDatePattern = regexp.MustCompile(`^\d\d?[/.-]\d\d?[/.-]\d{2,4}\b`)
	clockPattern     = regexp.MustCompile(`(?i)^\d\d?(?::\d\d| ?[ap]m$)`)
	numberPattern    = regexp.MustCompile(`^[+-]?[\d.,]+$`)
	unitPattern      = regexp.MustCompile(`(?i) ?(?:sec|second|min|minute|hr|hour|day|week)s?\b`)
	agePattern       = regexp.MustCompile(`^(?:\d+(?:\.\d+)?[a-zµ]+ ?)+$`)
)

// Parse reads "now", an age before now, a date (as midnight UTC), or a date and
// time with an offset. An error begins with the quoted text and gives the fix.
func Parse(text string, now time.Time) (time.Time, error) {
	s := strings.Join(strings.Fields(text), " ")
	refuse := func(why string) (time.Time, error) { return time.Time{}, fmt.Errorf("%.60q %s", text, why) }
	if strings.EqualFold(s, "now") {
		return now.UTC(), nil
	}
	if parts := datePattern.FindStringSubmatch(s); parts != nil {
		date, clock, seconds, zone := parts[1], parts[2], parts[3], parts[4]
		offset, known := offsetOf(zone)
		switch {
		case clock == "":
			clock, offset = "00:00", "Z"
		case zone == "":
			return refuse("has no time zone; add Z for UTC, or an offset such as +02:00")
		case !known:
			return refuse("has an ambiguous or unknown time zone; use a 24-hour time with Z for UTC, or an offset such as +02:00")
		}
		t, err := time.Parse(time.RFC3339, date+"T"+clock+cmp.Or(seconds, ":00")+offset)
		if err != nil {
			return refuse("is not on the calendar or the clock; write the year, month and day in that order, as in 2026-01-31T15:04:05Z")
		}
		return t.UTC(), nil
	}
	if age, ok := parseAge(s); ok {
		return now.Add(-age).UTC(), nil
	}
	switch {
	case localDatePattern.MatchString(s):
		return refuse("could have the day or the month first; write the year, month and day, as in 2026-01-31")
	case clockPattern.MatchString(s):
		return refuse("is only a time of day; add the date and an offset, as in 2026-01-31T15:04:05Z")
	case numberPattern.MatchString(s):
		return refuse("is a bare number; give " + forms)
	}
	return refuse("is not a time; give " + forms)
}

// offsetOf returns a zone as RFC 3339 writes it.
func offsetOf(zone string) (string, bool) {
	if strings.EqualFold(zone, "Z") || strings.EqualFold(zone, "UTC") {
		return "Z", true
	}
	parts := offsetPattern.FindStringSubmatch(zone)
	if parts == nil {
		return "", false
	}
	return parts[1] + ":" + cmp.Or(parts[2], "00"), true
}

// parseAge reads "2h", "1h 30m" and "3 days ago". A lone capital is no unit,
// since 3M may mean months.
func parseAge(s string) (time.Duration, bool) {
	s = unitPattern.ReplaceAllStringFunc(strings.TrimSuffix(s, " ago"), func(unit string) string {
		return strings.ToLower(strings.TrimSpace(unit)[:1])
	})
	var age redrive.Duration
	if !agePattern.MatchString(s) || age.UnmarshalText([]byte(strings.ReplaceAll(s, " ", ""))) != nil {
		return 0, false
	}
	return time.Duration(age), true
}
