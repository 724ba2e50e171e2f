package traits

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Two samples are taken at different times, so their ids and timestamps always
// differ, and that explains no failure.

var (
	idName   = regexp.MustCompile(`(?:^|[-_.])(?i:id|ids|uuid|guid|seq|sequence|offset)$|[a-z](?:Id|ID|Ids|Uuid)$|(?i:sequence_?number)$`)
	timeName = regexp.MustCompile(`(?:^|[-_.])(?i:at|ts|time|date)$|[a-z](?:At|Time|Date)$|(?i:timestamp)`)
	// passingID matches the ids of a piece of work, which its messages share by chance of timing.
	passingID = regexp.MustCompile(`(?i)(?:trace|span|request|correlation|causation|conversation|message|event|batch|run|session)[-_.]?id$`)
	sizeName  = regexp.MustCompile(`(?i)amount|price|total|cents|quantity|qty|size|weight|balance`)
	dateText  = regexp.MustCompile(`^\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d|^1\d{9}(?:\d{3})?$|^Root=1-`)
)

// isTime reports whether nearly all of a field's healthy values are dates, or times since 1970.
func isTime(p path, healthy column) bool {
	times, values := 0, 0
	for _, cell := range healthy {
		if cell.scalar != nil {
			values++
		}
		text, _ := cell.scalar.(string)
		n := numberOf(cell.fact)
		for n >= 1e12 { // Milliseconds, microseconds or nanoseconds.
			n /= 1000
		}
		if n >= 1e9 && n < 2.5e9 || dateText.MatchString(text) {
			times++
		}
	}
	return timeName.MatchString(p.name()) || times > 0 && times*10 >= values*9 && !sizeName.MatchString(p.name())
}

// isID reports whether a field is named as an id, or counts up in both samples.
func isID(p path, dead, healthy column, deadSeen, healthySeen int) bool {
	if sizeName.MatchString(p.name()) && !idName.MatchString(p.name()) {
		return false
	}
	deadText, deadCounts := countsUp(dead, deadSeen)
	healthyText, healthyCounts := countsUp(healthy, healthySeen)
	return idName.MatchString(p.name()) || deadCounts && healthyCounts && math.Abs(deadText-healthyText) < 1
}

// countsUp reports whether each value holds a whole number of its own, as 17 and
// "order-17" do, and these rise with arrival or with time, or leave few gaps. It also gives the
// mean length of the text around the numbers.
func countsUp(c column, seen int) (textLength float64, counts bool) {
	var numbers, positions, times []float64
	c = slices.DeleteFunc(slices.Clone(c), func(c cell) bool { return c.scalar == nil })
	for _, cell := range c {
		text, _ := cell.scalar.(string)
		if n, isNumber := cell.scalar.(json.Number); isNumber && !strings.Contains(string(n), ".") {
			text = string(n)
		}
		digits := strings.Map(func(r rune) rune {
			if r < '0' || r > '9' {
				return -1
			}
			return r
		}, text)
		n, err := strconv.ParseFloat(digits, 64)
		if err == nil {
			numbers, positions = append(numbers, n), append(positions, float64(cell.message.position))
			times = append(times, float64(cell.message.sentAt.UnixMilli()-c[0].message.sentAt.UnixMilli()))
			textLength += float64(len(text) - len(digits))
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(numbers)))
	if len(distinct) == 0 || len(distinct)*100 < len(c)*98 {
		return 0, false
	}
	dense := distinct[len(distinct)-1]-distinct[0] <= 10*float64(seen)
	rises := math.Abs(correlation(numbers, positions)) > 0.9 || correlation(numbers, times) > 0.9
	return textLength / float64(len(numbers)), dense || rises
}

func correlation(xs, ys []float64) float64 {
	var meanX, meanY, xx, yy, xy float64
	for i := range xs {
		meanX, meanY = meanX+xs[i]/float64(len(xs)), meanY+ys[i]/float64(len(xs))
	}
	for i := range xs {
		x, y := xs[i]-meanX, ys[i]-meanY
		xx, yy, xy = xx+x*x, yy+y*y, xy+x*y
	}
	return xy / math.Sqrt(xx*yy)
}
