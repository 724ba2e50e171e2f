package triage

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redrive-sqs/redrive/internal/safetext"
	"github.com/redrive-sqs/redrive/internal/triage/sample"
)

// lookupsPerGroup messages of each of the largest groups are looked for in a consumer's logs.
const lookupsPerGroup = 3

// Lookup is a message to look for in a consumer's logs.
type Lookup struct {
	// IDs are its request, message and trace ids.
	IDs    []string
	SentAt time.Time

	id   string
	rank uint64
}

// LogSearch says how the search of a log group went.
type LogSearch struct {
	Group    string `json:"group"`
	LookedUp int    `json:"looked_up"`
	Found    int    `json:"found"`
	// Cut is set when the search stopped before the end of the logs.
	Cut bool `json:"cut"`
	// Error is why the search failed.
	Error string `json:"error,omitempty"`
}

// GroupLogs is what a consumer logged about a sample of a group.
type GroupLogs struct {
	LookedUp int `json:"looked_up"`
	// Found has the messages that the logs mention.
	Found []LogLines `json:"found"`
}

// LogLines are the last lines about one message.
type LogLines struct {
	ID    string   `json:"id"`
	Lines []string `json:"lines"`
}

// offerLookup keeps a fair sample of the group.
func (g *Group) offerLookup(l *Letter) {
	rank := sample.Rank(l.View.Message.ID)
	at, _ := slices.BinarySearchFunc(g.lookups, rank, func(known Lookup, rank uint64) int { return cmp.Compare(known.rank, rank) })
	if at < lookupsPerGroup {
		g.lookups = slices.Insert(g.lookups, at, Lookup{l.View.LoggedIDs(l.SQSID), l.View.SentAt, strings.Clone(l.View.Message.ID), rank})
		g.lookups = g.lookups[:min(len(g.lookups), lookupsPerGroup)]
	}
}

// SearchLogs adds to the largest groups the lines that find gives for each
// lookup. If find fails, the report says so and keeps all else.
func (r *Report) SearchLogs(group string, find func([]Lookup) (lines [][]string, cut bool, err error)) {
	groups := r.Groups[:min(len(r.Groups), shownGroups)]
	var lookups []Lookup
	for _, g := range groups {
		lookups = append(lookups, g.lookups...)
	}
	lines, cut, err := find(lookups)
	if err != nil {
		r.Logs = &LogSearch{Group: group, Error: err.Error()}
		return
	}
	r.Logs = &LogSearch{Group: group, LookedUp: len(lookups), Cut: cut}
	for _, g := range groups {
		g.Logs = &GroupLogs{LookedUp: len(g.lookups), Found: []LogLines{}}
		for i, lookup := range g.lookups {
			if len(lines[i]) > 0 {
				g.Logs.Found = append(g.Logs.Found, LogLines{lookup.id, lines[i]})
			}
		}
		lines, r.Logs.Found = lines[len(g.lookups):], r.Logs.Found+len(g.Logs.Found)
	}
}

func (s *LogSearch) summary() string {
	if s.Error != "" {
		return s.Group + " could not be searched."
	}
	text := fmt.Sprintf("Looked up %s in %s, and found %d.", plural(s.LookedUp, "message"), s.Group, s.Found)
	if s.Cut {
		return text + " The search stopped short of the end of the logs."
	} else if s.Found == 0 && s.LookedUp > 0 {
		return text + " A consumer must log a message's request, message or trace id."
	}
	return text
}

// write shows all the lines about one message, and the most telling about each other.
func (l *GroupLogs) write(p *printer, indent string) {
	p.line("%slogs    found %d of %d", indent, len(l.Found), l.LookedUp)
	for i, m := range l.Found {
		text := strings.Join(m.Lines, "\n")
		if i > 0 {
			text = m.telling()
		}
		p.line("%s  %s:", indent, safetext.Line(m.ID))
		for line := range strings.Lines(text) {
			p.wrap(indent+"    ", strings.ReplaceAll(strings.TrimSpace(line), "\t", " "))
		}
	}
}

var (
	failure = regexp.MustCompile(`(?i)error|exception|fail|fatal|panic|timed? ?out`)
	// bookkeeping matches what Lambda logs around every invocation.
	bookkeeping = regexp.MustCompile(`^(?:START|END|REPORT) RequestId|"platform\.`)
)

// telling is the last line that speaks of a failure, or else the last. The consumer's own come before Lambda's.
func (m LogLines) telling() (best string) {
	bestScore := 0
	for line := range strings.FieldsFuncSeq(strings.Join(m.Lines, "\n"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		score := 0
		if failure.MatchString(line) {
			score += 2
		}
		if !bookkeeping.MatchString(line) {
			score++
		}
		if score >= bestScore {
			best, bestScore = line, score
		}
	}
	return strings.Join(strings.Fields(best), " ")
}
