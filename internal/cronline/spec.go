package cronline

import (
	"github.com/robfig/cron/v3"
	"go.temporal.io/sdk/client"
)

// FromSpec is the plain form of the cron line that gives a described schedule's times, or empty if none does.
func FromSpec(spec *client.ScheduleSpec) string {
	if len(spec.Calendars)+len(spec.Intervals) != 1 || len(spec.Skip) > 0 || !spec.StartAt.IsZero() || !spec.EndAt.IsZero() {
		return ""
	}
	if len(spec.Intervals) == 1 {
		if spec.Intervals[0].Offset != 0 {
			return ""
		}
		return Line{every: spec.Intervals[0].Every}.String()
	}
	c := spec.Calendars[0]
	if bitsOf(c.Second) != 1 || len(c.Year) > 0 {
		return ""
	}
	return Line{calendar: cron.SpecSchedule{
		Minute: bitsOf(c.Minute), Hour: bitsOf(c.Hour), Dom: bitsOf(c.DayOfMonth), Month: bitsOf(c.Month), Dow: bitsOf(c.DayOfWeek),
	}}.String()
}

func bitsOf(ranges []client.ScheduleRange) (bits uint64) {
	for _, r := range ranges {
		for value := r.Start; value <= max(r.Start, r.End); value += max(r.Step, 1) {
			bits |= 1 << value
		}
	}
	return bits
}
