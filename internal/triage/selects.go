package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/safetext"
)

// clippedAt is the length in bytes at which a job, a reason and an example are cut, and given an ellipsis.
const clippedAt = 500

func clip(text string) string {
	if len(text) <= clippedAt {
		return text
	}
	return strings.ToValidUTF8(text[:clippedAt], "") + "…"
}

// nameGroups gives each group its words and its select, once every message has been placed.
func nameGroups(groups []*Group, options redrive.Options) {
	keyFailed := slices.ContainsFunc(groups, func(g *Group) bool { return len(g.Key) == 0 })
	for _, g := range groups {
		switch program, key := parenthesize(options.GroupBy), safetext.JSON(string(g.Key)); {
		case options.GroupBy == "":
			terms := []string{fieldIs(".job", g.Job), fieldIs(".reason", g.Reason), g.key.template.Select()}
			if s := g.key.structure; s != nil {
				g.Structure, terms = s.Text, append(terms, s.Select)
			}
			g.Error, g.Select = g.key.template.String(), within(options, terms...)
		case key == "":
		case keyFailed: // The select must not fail on the same messages.
			g.Select = within(options, fmt.Sprintf("[try %s] == [%s]", program, key))
		default:
			g.Select = within(options, program+" == "+key)
		}
	}
}

// within joins conditions to the inspection's own select.
func within(options redrive.Options, terms ...string) string {
	if options.Select != "" {
		terms = slices.Insert(terms, 0, parenthesize(options.Select))
	}
	return strings.Join(terms, " and ")
}

// fieldIs compares a field with the result of [clip].
func fieldIs(field, clipped string) string {
	if head, cut := strings.CutSuffix(clipped, "…"); cut && len(clipped) >= clippedAt {
		return fmt.Sprintf("(%s | startswith(%s) and utf8bytelength > %d)", field, safetext.Quote(head), len(head))
	}
	return field + " == " + safetext.Quote(clipped)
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
