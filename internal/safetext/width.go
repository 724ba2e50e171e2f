package safetext

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Width is how many columns of a terminal the result of [Line] fills.
func Width(line string) int {
	columns := 0
	for _, r := range line {
		columns += runeWidth(r)
	}
	return columns
}

// Cut splits the result of [Line] after at most the given number of columns.
func Cut(line string, columns int) (head, rest string) {
	for i, r := range line {
		columns -= runeWidth(r)
		if columns < 0 {
			return line[:i], line[i:]
		}
	}
	return line, ""
}

// Fit is [Line], shortened with an ellipsis to at most the given number of columns.
func Fit(s string, columns int) string {
	line := Line(s)
	if _, rest := Cut(line, columns); rest == "" {
		return line
	}
	head, _ := Cut(line, columns-1)
	return head + "…"
}

// Pad adds spaces to the result of [Line] until it fills the given number of columns.
func Pad(line string, columns int) string {
	return line + strings.Repeat(" ", max(columns-Width(line), 0))
}

func runeWidth(r rune) int {
	if r <= '~' {
		return 1
	}
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}
