package wire

import (
	"path"
	"slices"

	"github.com/redrive-sqs/redrive"
)

// MaxSweepRows keeps a sweep's rows within one Temporal payload.
const MaxSweepRows = 2500

// SweepID is the workflow id of a named sweep. Temporal appends the time to that of a schedule's.
func SweepID(name string) string { return "sweep-" + name }

// RuleFor is the index of the first rule that matches a queue's name, or -1.
func RuleFor(rules []redrive.Rule, queue string) int {
	return slices.IndexFunc(rules, func(rule redrive.Rule) bool {
		return slices.ContainsFunc(rule.Match, func(pattern string) bool {
			matched, _ := path.Match(pattern, queue) // The input's validation has refused bad patterns.
			return matched
		})
	})
}

// StepsFor returns the redrives that a sweep runs on the queue of that name: none if a rule skips it.
func StepsFor(in redrive.SweepInput, queue string) []redrive.Options {
	if at := RuleFor(in.Rules, queue); at >= 0 && (in.Rules[at].Skip || len(in.Rules[at].Steps) > 0) {
		return in.Rules[at].Steps
	}
	return []redrive.Options{in.Options}
}
