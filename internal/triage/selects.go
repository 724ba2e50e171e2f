package triage

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/internal/safetext"
)

const (
	// clippedAt is the length in bytes at which a row's job and reason are cut, and given an ellipsis.
	clippedAt = 500
	// maxExclusions keeps a select short enough to paste.
	maxExclusions = 8
)

// selects writes each group's select. The pattern of a folded error can match
// another group's too (that of "<id> failed" matches "S3 failed"), so each is
// tried on every row, and then told to leave out what it caught.
type selects struct {
	groups   []*Group
	options  redrive.Options
	patterns map[groupKey][]*pattern // By job and reason.
}

type pattern struct {
	group  *Group
	regexp *regexp.Regexp
	// caught counts the messages of other groups that match, by their folded error.
	caught map[string]int
}

func newSelects(groups []*Group, options redrive.Options) *selects {
	s := &selects{groups: groups, options: options, patterns: map[groupKey][]*pattern{}}
	for _, g := range groups {
		if key := (groupKey{job: g.Job, reason: g.Reason}); !literal(g.Error) {
			s.patterns[key] = append(s.patterns[key], &pattern{g, regexp.MustCompile(message.FoldedPattern(g.Error)), map[string]int{}})
		}
	}
	return s
}

func (s *selects) try(row *journal.Row) {
	folded := row.Details.FoldedError
	for _, p := range s.patterns[groupKey{job: row.Job, reason: row.Details.Reason}] {
		if folded == p.group.Error || !p.regexp.MatchString(row.Details.Error) {
			continue
		}
		if p.caught[folded] > 0 || len(p.caught) < maxExclusions {
			p.caught[folded]++
		} else {
			p.group.AlsoSelects++
		}
	}
}

func (s *selects) finish() {
	keyFailed := slices.ContainsFunc(s.groups, func(g *Group) bool { return len(g.Key) == 0 })
	for _, g := range s.groups {
		var terms []string
		if s.options.Select != "" {
			terms = append(terms, parenthesize(s.options.Select))
		}
		switch program, key := parenthesize(s.options.GroupBy), safetext.JSON(string(g.Key)); {
		case s.options.GroupBy == "":
			terms = append(terms, fieldIs(".job", g.Job), fieldIs(".reason", g.Reason), errorIs(g.Error))
			terms = append(terms, s.exclusions(g)...)
		case key == "":
			continue
		case keyFailed: // The select must not fail on the same messages.
			terms = append(terms, fmt.Sprintf("[try %s] == [%s]", program, key))
		default:
			terms = append(terms, program+" == "+key)
		}
		g.Select = strings.Join(terms, " and ")
	}
}

// exclusions leave out the groups that g's pattern caught, where that is known to lose none of g's own.
func (s *selects) exclusions(g *Group) (terms []string) {
	rivals := s.patterns[groupKey{job: g.Job, reason: g.Reason}]
	own := slices.IndexFunc(rivals, func(p *pattern) bool { return p.group == g })
	if own < 0 {
		return nil
	}
	caught := rivals[own].caught
	for _, folded := range slices.Sorted(maps.Keys(caught)) {
		spares := func(p *pattern) bool {
			return p.group.Error == folded && p.caught[g.Error] == 0 && len(p.caught) < maxExclusions
		}
		if literal(folded) || slices.ContainsFunc(rivals, spares) {
			terms = append(terms, "("+errorIs(folded)+" | not)")
		} else {
			g.AlsoSelects += caught[folded]
		}
	}
	return terms
}

// literal reports whether nothing in an error was folded.
func literal(folded string) bool { return !strings.Contains(folded, "<") }

func errorIs(folded string) string {
	if literal(folded) {
		return ".error == " + jqString(folded)
	}
	return "(.error | test(" + jqString(message.FoldedPattern(folded)) + "))"
}

// fieldIs compares a field with the text that the journal kept of it.
func fieldIs(field, stored string) string {
	if field == ".job" && strings.Contains(stored, "\ufffd") { // The job's column cannot hold a NUL.
		field = `(.job | gsub("\u0000"; "\ufffd"))`
	}
	if head, cut := strings.CutSuffix(stored, "…"); cut && len(stored) >= clippedAt {
		return fmt.Sprintf("(%s | startswith(%s) and utf8bytelength > %d)", field, jqString(head), len(head))
	}
	return field + " == " + jqString(stored)
}

func jqString(text string) string {
	var out strings.Builder
	_ = safetext.NewJSONEncoder(&out).Encode(text) // A string always encodes.
	return strings.TrimSuffix(out.String(), "\n")
}

func parenthesize(program string) string {
	program = strings.TrimSpace(program)
	if strings.Contains(program, "#") { // A comment would swallow the bracket.
		program += "\n"
	}
	return "(" + program + ")"
}

// shellQuote makes one word of a select, for a POSIX shell. Whatever came from
// a message is escaped already, and the rest is the user's own program.
func shellQuote(program string) string {
	return "'" + strings.ReplaceAll(program, "'", `'\''`) + "'"
}
