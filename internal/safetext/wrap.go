package safetext

import (
	"regexp"
	"strings"
)

// A word has the spaces before it. Text in backquotes is a command to copy, and counts as one word.
var (
	wordOrCommand = regexp.MustCompile(" *(?:`[^`]*`|[^ ])+")
	plainWord     = regexp.MustCompile(" *[^ ]+")
)

// Wrap breaks the result of [Line] between words, so that each line has at most the given columns.
// Later lines begin with indent. A word that is too long stays whole, and 0 columns is no limit.
func Wrap(line string, columns int, indent string) string {
	if columns == 0 || Width(line) <= columns {
		return line
	}
	var out strings.Builder
	used := 0
	add := func(word string) {
		if used > 0 && used+Width(word) > columns {
			word, used = indent+strings.TrimLeft(word, " "), 0
			out.WriteByte('\n')
		}
		out.WriteString(word)
		used += Width(word)
	}
	for _, word := range wordOrCommand.FindAllString(line, -1) {
		if Width(indent+strings.TrimLeft(word, " ")) <= columns {
			add(word)
			continue
		}
		for _, part := range plainWord.FindAllString(word, -1) {
			add(part)
		}
	}
	return out.String()
}
