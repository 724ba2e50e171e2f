package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/internal/safetext"
	"github.com/redrive-sqs/redrive/internal/selection"
)

// logQuery is which entries of a log to show.
type logQuery struct {
	redrive.Selection
	from, after string
	most        int

	// check fills in the rest.
	selector *selection.Selector
	fromTime time.Time
	afterID  int64
}

func (a *app) logShowCommand() *cobra.Command {
	var q logQuery
	command := a.onLog(&cobra.Command{
		Use:   "show NAME",
		Short: "Show a log's entries, oldest first",
		Long:  `Show a log's entries. With --json each is one line, whole, and its id is the one that --after takes.`,
		Example: `  redrive log show orders --from 2h --job ChargeCard
  redrive log show orders --after 1500 --max 10 --json`,
		Args:    takes("NAME"),
		PreRunE: func(*cobra.Command, []string) error { return q.check() },
	}, func(ctx context.Context, j *journal.Journal, log journal.Log, _ []string) error {
		out := bufio.NewWriter(a.console.Out)
		return errors.Join(a.eachEntry(ctx, j, log, q, a.entryWriter(out, log)), out.Flush())
	})
	flags := command.Flags()
	flags.StringVar(&q.from, "from", "", "begin at this `time`: 2h, 3d, a date, or RFC 3339")
	flags.StringVar(&q.after, "after", "", "begin after the entry with this `id`")
	flags.IntVar(&q.most, "max", 0, "show at most `N` entries")
	selectionFlags(command, &q.Selection)
	return command
}

func (q *logQuery) check() (err error) {
	switch {
	case q.most < 0:
		return usagef("--max is %d; give 0 or more", q.most)
	case q.from != "" && q.after != "":
		return usagef("--from and --after both say where to begin; give one")
	case q.from != "":
		if q.fromTime, err = parseTime("--from", q.from); err != nil {
			return err
		}
	case q.after != "":
		if q.afterID, err = strconv.ParseInt(q.after, 10, 64); err != nil || q.afterID < 0 {
			return usagef("--after is %q; give an id that `redrive log show` prints", q.after)
		}
	}
	q.selector, err = selection.Compile(q.Selection, time.Now(), nil)
	return usage(err)
}

// eachEntry reads in chunks, so that memory does not grow with the log.
func (a *app) eachEntry(ctx context.Context, j *journal.Journal, log journal.Log, q logQuery, show func(journal.LogEntry) error) (err error) {
	const chunkBytes = 1 << 20
	after := max(q.afterID, log.TrimmedID)
	if q.afterID > log.LastID {
		return fmt.Errorf("--after: the log %q has no entry %d; its last is %d", log.Name, q.afterID, log.LastID)
	} else if q.from != "" {
		if after, err = j.LastBefore(ctx, log.ID, q.fromTime); err != nil {
			return err
		}
	}
	for shown := 0; after < log.LastID; {
		entries, err := j.ReadLog(ctx, log.ID, after, log.LastID, chunkBytes)
		if err != nil || len(entries) == 0 {
			return err
		}
		for _, entry := range entries {
			if after = entry.ID; !a.selects(ctx, q.selector, entry) {
				continue
			}
			if err := show(entry); err != nil {
				return err
			}
			if shown++; shown == q.most {
				return nil
			}
		}
	}
	return nil
}

func (a *app) selects(ctx context.Context, selector *selection.Selector, entry journal.LogEntry) bool {
	if selector.All() {
		return true
	}
	entry.Message.ID = entryID(entry.ID)
	matches, fault := selector.Match(ctx, message.ViewOf(entry.Message))
	if fault != nil && ctx.Err() == nil {
		a.console.Notef("entry %d is left out: %s", entry.ID, fault.Detail)
	}
	return matches && fault == nil
}

// shownEntry is a log entry in JSON.
type shownEntry struct {
	ID         string                    `json:"id"`
	LoggedAt   time.Time                 `json:"logged_at"`
	MessageID  string                    `json:"message_id"`
	Body       string                    `json:"body"`
	Attributes map[string]shownAttribute `json:"attributes"`
	Group      string                    `json:"group"`
}

// shownAttribute has a binary value in base64.
type shownAttribute struct {
	Type  string `json:"type"`
	Value string `json:"value"`
}

func (a *app) entryWriter(out io.Writer, log journal.Log) func(journal.LogEntry) error {
	if a.json {
		encoder := safetext.NewJSONEncoder(out)
		return func(entry journal.LogEntry) error {
			m, attributes := entry.Message, map[string]shownAttribute{}
			for name, header := range m.Headers {
				attributes[name] = shownAttribute{header.Type, message.AttributeText(header)}
			}
			return encoder.Encode(shownEntry{entryID(entry.ID), entry.LoggedAt.UTC(), m.ID, m.Body, attributes, m.Group})
		}
	}
	idWidth, width := len(entryID(log.LastID)), a.console.Width()
	return func(entry journal.LogEntry) error {
		line := safetext.Line(fmt.Sprintf("%*d  %s  %s", idWidth, entry.ID, stamp(entry.LoggedAt), entry.Message.Body))
		if width > 0 {
			line = safetext.Fit(line, width)
		}
		_, err := fmt.Fprintln(out, line)
		return err
	}
}
