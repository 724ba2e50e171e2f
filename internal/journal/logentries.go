package journal

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"time"

	"github.com/redrive-sqs/redrive/transport"
)

// LogEntry is a whole message in a log.
type LogEntry struct {
	ID       int64
	LoggedAt time.Time
	Message  transport.Message
}

// logPublished appends to the run's log the messages that the page's unsaved
// changes publish. A message of a queue is logged once, even if several runs publish it.
func (t *tx) logPublished(p *Page) error {
	id := p.Run.Spec.WriteLog
	if id == 0 {
		return nil
	}
	var entries []*Entry
	var fingerprints [][]byte
	for _, c := range p.unsaved.Changes {
		if e := &p.Entries[c.Index]; c.State == Published && e.Gone() && e.Plan.Action != Requeue {
			sum := sha256.Sum256([]byte(p.Run.Spec.Source.ARN + " " + e.Message.ID))
			entries, fingerprints = append(entries, e), append(fingerprints, sum[:16])
		}
	}
	if len(entries) == 0 {
		return nil
	}
	l, err := t.logByID(id, t.forUpdate)
	if err != nil {
		if p.Run.discards() {
			return err // The log was to be the only copy.
		}
		return nil // The sends happened, and must be recorded all the same.
	}
	logged := map[string]bool{}
	forKeyChunks(t, `SELECT fingerprint FROM entries WHERE log = ? AND fingerprint`, []any{id}, fingerprints, func(text string, args []any) {
		var known []byte
		t.query(text, args...).each(func() { logged[string(known)] = true }, &known)
	})
	var fresh []int
	for i, e := range entries {
		if !logged[string(fingerprints[i])] {
			logged[string(fingerprints[i])] = true
			fresh = append(fresh, i)
			l.Bytes += int64(e.Size())
		}
	}
	// Times never go back, so that a search by time agrees with the order of ids.
	now := max(millis(time.Now()), millis(l.LastAt), millis(l.CreatedAt))
	t.insert(`entries (log, id, logged_at, size, fingerprint, data)`, ``, len(fresh), func(args []any, n int) []any {
		e := entries[fresh[n]]
		return append(args, id, l.LastID+int64(n)+1, now, int64(e.Size()), fingerprints[fresh[n]], encodeMessage(e.Message))
	})
	if len(fresh) > 0 {
		t.exec(`UPDATE logs SET last_id = ?, last_at = ?, bytes = ? WHERE id = ?`, l.LastID+int64(len(fresh)), now, l.Bytes, id)
	}
	return nil
}

// TrimmedError means that entries which a reader had yet to read are gone.
type TrimmedError struct{ From, To int64 }

func (e *TrimmedError) Error() string {
	return fmt.Sprintf("entries %d to %d were trimmed before they were read", e.From, e.To)
}

// entriesPerRead bounds the cost of one read, however long the log is.
const entriesPerRead = 4096

// The queries of a log's entries. Each must use an index.
const (
	entriesBetween = ` FROM entries WHERE log = ? AND id > ? AND id <= ? ORDER BY id`
	firstEntryFrom = `SELECT id FROM entries WHERE log = ? AND logged_at >= ? ORDER BY logged_at, id LIMIT 1`
)

// ReadLog returns the first entries with ids above after and up to through:
// about maxBytes of them, and at least one. It never skips an entry.
func (j *Journal) ReadLog(ctx context.Context, id, after, through int64, maxBytes int) (entries []LogEntry, err error) {
	through = min(through, after+entriesPerRead)
	err = j.db.read(ctx, func(t *tx) error {
		var entry LogEntry
		var size, total int
		last := after
		t.query(`SELECT id, size`+entriesBetween, id, after, through).each(func() {
			if total < maxBytes {
				last, total = entry.ID, total+size
			}
		}, &entry.ID, &size)
		entries = make([]LogEntry, 0, last-after)
		t.eachLogged(id, after, last, func(entry LogEntry) { entries = append(entries, entry) })
		if after >= through || (len(entries) > 0 && entries[0].ID == after+1) {
			return nil
		}
		l, err := t.logByID(id, "")
		if err == nil && l.TrimmedID > after {
			return &TrimmedError{From: after + 1, To: l.TrimmedID}
		}
		return err
	})
	return entries, err
}

func (t *tx) eachLogged(id, after, through int64, visit func(LogEntry)) {
	var entry LogEntry
	var data sql.RawBytes
	t.query(`SELECT id, logged_at, data`+entriesBetween, id, after, through).each(func() {
		entry.Message, t.err = decodeMessage(data)
		visit(entry)
	}, &entry.ID, storedTime{&entry.LoggedAt}, &data)
}

// LastBefore returns the id before the first entry logged at or after the
// given time: the log's end if there is none.
func (j *Journal) LastBefore(ctx context.Context, id int64, at time.Time) (last int64, err error) {
	err = j.db.read(ctx, func(t *tx) error {
		l, err := t.logByID(id, "")
		first := l.LastID + 1
		roundedUp := at.Add(time.Millisecond - 1).UnixMilli()
		t.query(firstEntryFrom, id, roundedUp).into(&first)
		last = min(first-1, l.LastID)
		return err
	})
	return last, err
}
