package service

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/internal/selection"
)

// Entry is one message of a log.
type Entry struct {
	ID         string               `json:"id"`
	LoggedAt   time.Time            `json:"logged_at"`
	MessageID  string               `json:"message_id"`
	Body       string               `json:"body"`
	Attributes map[string]Attribute `json:"attributes"`
	Group      string               `json:"group"`
}

// Attribute has a binary value in base64.
type Attribute struct {
	Type  string `json:"type"`
	Value string `json:"value"`
}

func newEntry(stored journal.LogEntry) Entry {
	m, attributes := stored.Message, map[string]Attribute{}
	for name, header := range m.Headers {
		attributes[name] = Attribute{header.Type, message.AttributeText(header)}
	}
	return Entry{entryID(stored.ID), stored.LoggedAt.UTC(), m.ID, m.Body, attributes, m.Group}
}

// EntryQuery picks entries of a log. From is a time and After an entry id; a Max of 0 is no limit.
type EntryQuery struct {
	redrive.Selection
	From, After string
	Max         int

	// Parse fills in the rest.
	selector *selection.Selector
	from     time.Time
	after    int64
}

// Parse checks the query. [Logs.EachEntry] calls it too.
func (q *EntryQuery) Parse() (err error) {
	switch {
	case q.Max < 0:
		return invalidf("--max is %d; give 0 or more", q.Max)
	case q.From != "" && q.After != "":
		return invalidf("--from and --after both say where to begin; give one")
	case q.From != "":
		q.from, err = ParseTime("--from", q.From)
	case q.After != "":
		q.after, err = strconv.ParseInt(q.After, 10, 64)
		if err != nil || q.after < 0 {
			return invalidf("--after is %q; give an id that `redrive log show` prints", q.After)
		}
	}
	if err == nil {
		q.selector, err = selection.Compile(q.Selection, time.Now(), nil)
	}
	return invalid(err)
}

// EachEntry visits the entries that q picks, oldest first. Its memory does not grow with the log.
func (ls Logs) EachEntry(ctx context.Context, log *Log, q EntryQuery, visit func(Entry) error) error {
	const chunkBytes = 1 << 20
	err := q.Parse()
	after, last := max(q.after, log.stored.TrimmedID), log.stored.LastID
	switch {
	case err != nil:
		return err
	case q.after > last:
		return fmt.Errorf("--after: the log %q has no entry %d; its last is %d", log.Name, q.after, last)
	case q.From != "":
		after, err = log.journal.LastBefore(ctx, log.stored.ID, q.from)
	}
	for visited := 0; err == nil && after < last; {
		entries, err := log.journal.ReadLog(ctx, log.stored.ID, after, last, chunkBytes)
		if err != nil || len(entries) == 0 {
			return err
		}
		for _, entry := range entries {
			after = entry.ID
			if !ls.selects(ctx, q.selector, entry) {
				continue
			}
			visited++
			if err := visit(newEntry(entry)); err != nil || visited == q.Max {
				return err
			}
		}
	}
	return err
}

func (ls Logs) selects(ctx context.Context, selector *selection.Selector, entry journal.LogEntry) bool {
	if selector.All() {
		return true
	}
	entry.Message.ID = entryID(entry.ID)
	matches, fault := selector.Match(ctx, message.ViewOf(entry.Message))
	if fault != nil && ctx.Err() == nil {
		ls.conn.observer.Notef("entry %d is left out: %s", entry.ID, fault.Detail)
	}
	return matches && fault == nil
}
