package report

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/redrive-sqs/redrive/internal/safetext"
)

func writeJSONLines(w io.Writer, each records) error {
	encoder := safetext.NewJSONEncoder(w)
	return each(func(r *record) error { return encoder.Encode(r) })
}

func writeCSV(w io.Writer, each records) error {
	out := csv.NewWriter(w)
	err := out.Write([]string{
		"id", "outcome", "cause", "detail", "target", "new_id", "job", "reason", "error", "bypassed", "uncertain", "delete_owed",
	})
	if err != nil {
		return err
	}
	err = each(func(r *record) error {
		cells := []string{
			r.ID, string(r.Outcome), string(r.Cause), r.Detail, r.Target, r.NewID, r.Job, r.Reason, r.Error,
			strconv.FormatBool(r.Bypassed), strconv.Itoa(r.Uncertain), strconv.FormatBool(r.DeleteOwed),
		}
		for i, cell := range cells {
			cells[i] = safetext.Cell(cell)
		}
		return out.Write(cells)
	})
	if err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

// tableColumns have the widest last, and limit those that a message controls.
var tableColumns = []struct {
	heading string
	widest  int
	text    func(*record) string
}{
	{"ID", 100, func(r *record) string { return r.ID }},
	{"OUTCOME", 10, func(r *record) string { return string(r.Outcome) }},
	{"CAUSE", 30, func(r *record) string { return string(r.Cause) }},
	{"TARGET", 80, func(r *record) string { return r.Target }},
	{"NOTES", 50, (*record).notes},
	{"JOB", 40, func(r *record) string { return r.Job }},
	{"NEW ID", 100, func(r *record) string { return r.NewID }},
	{"REASON", 24, func(r *record) string { return r.Reason }},
	{"ERROR", 60, func(r *record) string { return r.Error }},
	{"DETAIL", 500, func(r *record) string { return r.Detail }},
}

func (r *record) notes() string {
	var notes []string
	if r.Bypassed {
		notes = append(notes, "bypassed")
	}
	if r.Uncertain > 0 {
		notes = append(notes, strconv.Itoa(r.Uncertain)+" uncertain")
	}
	if r.DeleteOwed {
		notes = append(notes, "delete owed")
	}
	return strings.Join(notes, ", ")
}

// writeTable reads the rows twice, first to size the columns and leave out the empty ones.
func writeTable(w io.Writer, each records) error {
	widths := make([]int, len(tableColumns))
	widths[0], widths[1] = len(tableColumns[0].heading), len(tableColumns[1].heading)
	cell := func(r *record, i int) string { return safetext.Fit(tableColumns[i].text(r), tableColumns[i].widest) }
	err := each(func(r *record) error {
		for i, column := range tableColumns {
			if text := cell(r, i); text != "" {
				widths[i] = max(widths[i], len(column.heading), safetext.Width(text))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	writeLine := func(text func(column int) string) error {
		var line strings.Builder
		for i, width := range widths {
			if width > 0 {
				line.WriteString(safetext.Pad(text(i), width) + "  ")
			}
		}
		_, err := io.WriteString(w, strings.TrimRight(line.String(), " ")+"\n")
		return err
	}
	if err := writeLine(func(i int) string { return tableColumns[i].heading }); err != nil {
		return err
	}
	return each(func(r *record) error { return writeLine(func(i int) string { return cell(r, i) }) })
}
