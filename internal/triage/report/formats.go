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

func (r *record) notes() string {
	var notes []string
	if r.ReturnedID != "" && r.Outcome != Returned {
		notes = append(notes, Returned)
	}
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

// writeTable has the widest column last, and shortens the cells that a message controls.
func writeTable(w io.Writer, each records, width int) error {
	table := safetext.Table{Always: 2, Width: width, Headings: []string{"ID", "OUTCOME", "CAUSE", "TARGET", "NOTES", "JOB", "NEW ID", "REASON", "ERROR", "DETAIL"}}
	return table.Write(w, func(visit func([]string) error) error {
		fit := safetext.Fit
		return each(func(r *record) error {
			return visit([]string{
				fit(r.ID, 100), fit(string(r.Outcome), 10), fit(string(r.Cause), 30), fit(r.Target, 80), fit(r.notes(), 50),
				fit(r.Job, 40), fit(r.NewID, 100), fit(r.Reason, 24), fit(r.Error, 60), fit(r.Detail, 500),
			})
		})
	})
}
