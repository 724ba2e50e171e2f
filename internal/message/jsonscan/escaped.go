package jsonscan

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// EscapedStrings yields, decoded, each key and string of text that has an escape. Text that is no JSON has none.
func EscapedStrings(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !strings.Contains(text, `\`) || checkDepth(text) != nil || !gjson.Valid(text) {
			return
		}
		for rest := text; ; {
			start := strings.IndexByte(rest, '"')
			if start < 0 {
				return
			}
			s := gjson.Parse(rest[start:])
			if strings.Contains(s.Raw, `\`) && !yield(s.Str) {
				return
			}
			rest = rest[start+len(s.Raw):]
		}
	}
}
