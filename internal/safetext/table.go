package safetext

import (
	"io"
	"strconv"
	"strings"
)

// Table lays untrusted cells out in columns.
type Table struct {
	Headings []string
	// Always is how many of the first columns are shown even if all their cells are empty.
	Always int
	// AlignNumbers aligns a column of whole numbers on the right.
	AlignNumbers bool
}

// Write calls eachRow twice, first to size the columns, and so keeps no row in memory.
func (t Table) Write(w io.Writer, eachRow func(visit func(cells []string) error) error) error {
	widths, hasText := make([]int, len(t.Headings)), make([]bool, len(t.Headings))
	for i, heading := range t.Headings[:t.Always] {
		widths[i] = Width(heading)
	}
	if err := eachRow(func(cells []string) error {
		for i, cell := range cells {
			if cell != "" {
				widths[i] = max(widths[i], Width(t.Headings[i]), Width(Line(cell)))
			}
			hasText[i] = hasText[i] || !t.AlignNumbers || !isWholeNumber(cell)
		}
		return nil
	}); err != nil {
		return err
	}
	writeRow := func(cells []string) error {
		var shown []string
		for i, cell := range cells {
			cell = Line(cell)
			switch {
			case widths[i] == 0:
			case hasText[i]:
				shown = append(shown, Pad(cell, widths[i]))
			default:
				shown = append(shown, Pad("", widths[i]-Width(cell))+cell)
			}
		}
		_, err := io.WriteString(w, strings.TrimRight(strings.Join(shown, "  "), " ")+"\n")
		return err
	}
	if err := writeRow(t.Headings); err != nil {
		return err
	}
	return eachRow(writeRow)
}

func isWholeNumber(cell string) bool {
	_, err := strconv.ParseInt(cell, 10, 64)
	return err == nil
}
