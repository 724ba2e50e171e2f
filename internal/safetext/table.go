package safetext

import (
	"io"
	"slices"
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
	// Width, unless it is 0, is the most columns of a line. The last column is wrapped if it has
	// room, and otherwise the cells that do not fit go under their row, each after its heading.
	Width int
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
	l := t.layOut(widths, hasText)
	if _, err := io.WriteString(w, l.row(t.Headings[:l.beside])); err != nil {
		return err
	}
	return eachRow(func(cells []string) error {
		_, err := io.WriteString(w, l.row(cells))
		return err
	})
}

// layout is where a table's cells go.
type layout struct {
	Table
	widths  []int
	hasText []bool
	// beside is how many of the first columns are on a row's own line.
	beside int
}

const columnGap = "  "

func (t Table) layOut(widths []int, hasText []bool) layout {
	const narrowestWrapped = 30
	l, used := layout{t, widths, hasText, len(widths)}, 0
	for i, width := range widths {
		if t.Width == 0 || width == 0 {
			continue
		}
		if used+width > t.Width && i > 0 {
			last := !slices.ContainsFunc(widths[i+1:], func(width int) bool { return width > 0 })
			if !last || t.Width-used < narrowestWrapped {
				l.beside = i
			}
			break
		}
		used += width + len(columnGap)
	}
	return l
}

func (l layout) row(cells []string) string {
	var line string
	var under []string
	for i, cell := range cells {
		cell = Line(cell)
		switch {
		case l.widths[i] == 0:
		case i >= l.beside || l.hasTooLongAWord(cell, Width(line)):
			if cell != "" {
				under = append(under, strings.ToLower(l.Headings[i])+": "+cell)
			}
		case !l.hasText[i]:
			line += Pad("", l.widths[i]-Width(cell)) + cell + columnGap
		case l.Width > 0 && Width(line)+l.widths[i] > l.Width:
			indent := Pad("", Width(line))
			line += strings.TrimPrefix(Wrap(indent+cell, l.Width, indent), indent) + columnGap
		default:
			line += Pad(cell, l.widths[i]) + columnGap
		}
	}
	return strings.TrimRight(line, " ") + "\n" + l.pack(under)
}

// hasTooLongAWord reports whether a cell that begins at the given column cannot be wrapped there.
func (l layout) hasTooLongAWord(cell string, column int) bool {
	return l.Width > 0 && column > 0 && slices.ContainsFunc(strings.Fields(cell), func(word string) bool { return column+Width(word) > l.Width })
}

// pack puts as many of the cells on each indented line as fit.
func (l layout) pack(cells []string) (text string) {
	const indent = "    "
	for len(cells) > 0 {
		line, taken := indent+cells[0], 1
		for ; taken < len(cells) && Width(line+columnGap+cells[taken]) <= l.Width; taken++ {
			line += columnGap + cells[taken]
		}
		text, cells = text+Wrap(line, l.Width, indent+columnGap)+"\n", cells[taken:]
	}
	return text
}

func isWholeNumber(cell string) bool {
	_, err := strconv.ParseInt(cell, 10, 64)
	return err == nil
}
