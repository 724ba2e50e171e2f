package triage

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

const (
	// maxCounted groups are in memory at once. Any group with more than this
	// fraction of the messages is sure to be among them.
	maxCounted = 5000
	// A report lists this many groups. Those by error are fewer, because the
	// select of each is tried on every row.
	maxListedByKey   = 1000
	maxListedByError = 200
)

// Group is the messages that failed in one way, or that share a result of group_by.
type Group struct {
	// Job, Reason and Error, in which ids and numbers are folded, are empty under group_by.
	Job    string `json:"job"`
	Reason string `json:"reason"`
	Error  string `json:"error"`
	// Key is the result of group_by. It is absent for the messages on which that failed.
	Key json.RawMessage `json:"key,omitempty"`

	Count int `json:"count"`
	// Failed messages cannot be sent.
	Failed int  `json:"failed"`
	Parked int  `json:"parked"`
	Oldest Mark `json:"oldest"`
	Newest Mark `json:"newest"`

	// Select picks the group, in place of the run's own select and beside its
	// shorthands. It is empty when group_by failed.
	Select string `json:"select"`
	// AlsoSelects counts the messages of other groups that Select cannot tell from these.
	AlsoSelects int `json:"also_selects"`
}

// Mark is one message, and when it failed.
type Mark struct {
	ID       string    `json:"id"`
	FailedAt time.Time `json:"failed_at"`
}

func (g *Group) add(row *journal.Row, failedAt time.Time) {
	if g.Count == 0 || failedAt.Before(g.Oldest.FailedAt) {
		g.Oldest = Mark{idOf(row), failedAt}
	}
	if g.Count == 0 || !failedAt.Before(g.Newest.FailedAt) {
		g.Newest = Mark{idOf(row), failedAt}
	}
	g.Count++
	if row.Outcome == journal.Failed {
		g.Failed++
	} else if row.Details.Cause == cause.Parked {
		g.Parked++
	}
}

// idOf leaves off the seek that the row of a log entry may carry.
func idOf(row *journal.Row) string {
	id, _, _ := strings.Cut(row.ID, "@")
	return id
}

func total(groups []*Group) (messages int) {
	for _, g := range groups {
		messages += g.Count
	}
	return messages
}

type groupKey struct{ job, reason, foldedError, key string }

// groupCounter finds the largest groups in bounded memory, by the method of
// Misra and Gries. Once it has overflowed its counts are too low, and the rows
// must be added again after beginRecount.
type groupCounter struct {
	byKey                  bool
	groups                 map[groupKey]*Group
	overflowed, recounting bool
}

func newGroupCounter(byKey bool) *groupCounter {
	return &groupCounter{byKey: byKey, groups: map[groupKey]*Group{}}
}

func (c *groupCounter) add(row *journal.Row, failedAt time.Time) {
	key := groupKey{job: row.Job, reason: row.Details.Reason, foldedError: row.Details.FoldedError}
	if c.byKey {
		key = groupKey{key: row.Details.Group}
	}
	c.addAs(key, row, failedAt)
}

func (c *groupCounter) addAs(key groupKey, row *journal.Row, failedAt time.Time) {
	if c.groups[key] == nil && len(c.groups) < maxCounted {
		c.begin(key)
	}
	if g := c.groups[key]; g != nil {
		g.add(row, failedAt)
	} else if !c.recounting {
		c.overflowed = true
		maps.DeleteFunc(c.groups, func(_ groupKey, g *Group) bool {
			g.Count--
			return g.Count == 0
		})
	}
}

func (c *groupCounter) begin(key groupKey) {
	c.groups[key] = &Group{Job: key.job, Reason: key.reason, Error: key.foldedError, Key: json.RawMessage(key.key)}
}

func (c *groupCounter) beginRecount() {
	c.recounting = true
	for key := range c.groups {
		c.begin(key)
	}
}

func (c *groupCounter) largest() []*Group {
	groups := slices.AppendSeq([]*Group{}, maps.Values(c.groups))
	slices.SortFunc(groups, func(a, b *Group) int {
		return cmp.Or(b.Count-a.Count, a.Oldest.FailedAt.Compare(b.Oldest.FailedAt), cmp.Compare(a.Oldest.ID, b.Oldest.ID))
	})
	if c.byKey {
		return groups[:min(len(groups), maxListedByKey)]
	}
	return groups[:min(len(groups), maxListedByError)]
}
