package idlist

import (
	"fmt"
	"slices"
	"strings"
)

// headBytes is how much of a file is searched for its header.
const headBytes = 64 << 10

var (
	separators = []rune{',', '\t', ';'}
	// idHeadings are in lower case, without spaces, hyphens, underscores and dots.
	idHeadings    = []string{"id", "ids", "messageid", "messageids", "sqsmessageid"}
	headingFiller = strings.NewReplacer(" ", "", "-", "", "_", "", ".", "", "\u00a0", "")
)

// layout says where a file's ids are.
type layout struct {
	separator rune
	// header is nil unless it names the id column.
	header        []string
	column, width int
	// The rows begin after this many bytes and lines.
	offset, lines int
}

// findLayout looks for a header that names the id column, below any titles and
// above the first id. With none, the file is a list under at most one heading.
func findLayout(head string) (layout, error) {
	list := layout{separator: ','}
	offset, number, headed := 0, 0, false
	for line := range strings.Lines(head) {
		offset, number = offset+len(line), number+1
		var values []string
		for _, separator := range separators {
			row, err := newRowReader(line, separator).Read()
			if err != nil {
				continue // A blank line, a comment, or quotes that need another separator.
			}
			width := len(row)
			row = clean(row)
			switch columns := idColumns(row); len(columns) {
			case 0:
				if len(row) > 0 && (values == nil || width > 1) {
					values = row
				} else if len(row) == 0 {
					values = []string{}
				}
			case 1:
				return layout{separator: separator, header: row, column: columns[0], width: width, offset: offset, lines: number}, nil
			default:
				return layout{}, fmt.Errorf("line %d has the columns %q and %q; rename the one that is not the id to match",
					number, row[columns[0]], row[columns[1]])
			}
			if width > 1 && len(row) > 0 && isID(row[0]) {
				list.separator = separator
			}
		}
		if slices.ContainsFunc(values, isID) {
			break
		}
		// A heading has no digits, so that a mistyped first id is not taken for one.
		if !headed && len(values) > 0 {
			headed = true
			if len(values) == 1 && !strings.ContainsAny(values[0], "0123456789") {
				list.offset, list.lines = offset, number
			}
		}
	}
	return list, nil
}

func idColumns(row []string) []int {
	var columns []int
	for i, heading := range row {
		if slices.Contains(idHeadings, headingFiller.Replace(strings.ToLower(heading))) {
			columns = append(columns, i)
		}
	}
	return columns
}
