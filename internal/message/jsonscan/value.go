package jsonscan

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Value is the text of one valid JSON value, or "" for one that is absent.
// Asked for a type that it is not, it gives that type's zero value.
type Value string

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return strings.HasPrefix(string(v), "{") }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return strings.HasPrefix(string(v), `"`) }

// Text returns the string that v stands for. It may share v's memory.
func (v Value) Text() string {
	if !v.IsString() {
		return ""
	}
	return unquote(string(v))
}

// Int returns v if it is an integer written without fraction or exponent.
func (v Value) Int() (int64, bool) {
	if v == "" {
		return 0, false
	}
	n, err := strconv.ParseInt(string(v), 10, 64)
	if err != nil {
		return 0, false
	}
	return n, true
}

// Members appends the members of an object to into.
func (v Value) Members(into Members) Members { return v.children("{", into) }

// Elements returns the elements of an array.
func (v Value) Elements() Members { return v.children("[", nil) }

// Get returns one member of an object. For several, use Members.
func (v Value) Get(key string) Value { return v.Members(make(Members, 0, 8)).Get(key) }

func (v Value) children(opener string, into Members) Members {
	if !strings.HasPrefix(string(v), opener) {
		return nil
	}
	return appendMembers(into, gjson.Parse(string(v)))
}

// unquote decodes a valid JSON string. Half a surrogate pair becomes U+FFFD,
// where gjson would also drop the escape that follows it.
func unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // It is valid.
	return text
}

// AppendString appends s as a JSON string that holds only characters that SQS
// accepts, and no terminal controls. Invalid UTF-8 becomes U+FFFD.
func AppendString(out []byte, s string) []byte {
	out = append(out, '"')
	copied := 0
	for i := 0; i < len(s); {
		if c := s[i]; ' ' <= c && c <= '~' && c != '"' && c != '\\' {
			i++
			continue
		}
		r, width := utf8.DecodeRuneInString(s[i:])
		out = append(out, s[copied:i]...)
		switch {
		case r == '"', r == '\\':
			out = append(out, '\\', s[i])
		case r == '\t', r == '\n', r == '\r':
			out = append(out, '\\', "tn..r"[r-'\t'])
		case r < 0xa0, r == 0xfffe, r == 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
		i += width
		copied = i
	}
	out = append(out, s[copied:]...)
	return append(out, '"')
}

// Splice returns text, whose members are ms, with each member's value replaced
// by what edit gives for it. A member for which that is "" is removed with one
// comma and the space around that comma. Every other byte is kept.
func (ms Members) Splice(text string, edit func(index int) Value) string {
	if len(ms) == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	out.WriteString(text[:ms[0].start])
	first := true
	for i, m := range ms {
		value := edit(i)
		if value == "" {
			continue
		}
		from := m.start
		if !first {
			from = ms[i-1].end
		}
		first = false
		out.WriteString(text[from : m.end-len(m.Value)])
		out.WriteString(string(value))
	}
	out.WriteString(text[ms[len(ms)-1].end:])
	return out.String()
}
