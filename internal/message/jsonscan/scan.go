// Package jsonscan reads and edits JSON text in place, so that whatever is not
// edited keeps its bytes.
package jsonscan

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// MaxDepth is how deep arrays and objects may nest. Code that recurses over
// scanned text relies on it.
const MaxDepth = 1000

// The errors never quote the text.
var (
	ErrSyntax  = errors.New("not valid JSON")
	ErrTooDeep = errors.New("JSON nested more than " + strconv.Itoa(MaxDepth) + " deep")
)

// Member is a member of an object, or an element of an array.
type Member struct {
	// Key has its escapes decoded. It is empty for an element.
	Key   string
	Value Value
	// The member spans text[start:end], from its key to the end of its value.
	start, end int
}

// Members are in the order of the text, duplicates included.
type Members []Member

// Get returns the value of the last member with the key, which is the one that
// decoders keep, or "" when there is none.
func (ms Members) Get(key string) Value {
	for i := len(ms) - 1; i >= 0; i-- {
		if ms[i].Key == key {
			return ms[i].Value
		}
	}
	return ""
}

// Object checks that text is one JSON value and, if that is an object, appends
// its members to into.
func Object(text string, into Members) (Members, error) {
	if err := checkDepth(text); err != nil {
		return nil, err
	}
	if !gjson.Valid(text) {
		return nil, ErrSyntax
	}
	root := gjson.Parse(text)
	if !root.IsObject() {
		return into, nil
	}
	return appendMembers(into, root), nil
}

// IsContainer reports whether text is a JSON object or array.
func IsContainer(text string) bool {
	text = strings.TrimLeft(text, whitespace)
	return text != "" && (text[0] == '{' || text[0] == '[') && checkDepth(text) == nil && gjson.Valid(text)
}

// appendMembers appends the members of a valid object, or the elements of a valid array.
func appendMembers(into Members, container gjson.Result) Members {
	for key, value := range container.ForEach {
		m := Member{Value: Value(value.Raw), start: value.Index, end: value.Index + len(value.Raw)}
		if key.Type == gjson.String {
			m.Key, m.start = unquote(key.Raw), key.Index
		}
		into = append(into, m)
	}
	return into
}

// checkDepth refuses text that nests deeper than MaxDepth, because gjson recurses
// without a limit. The error is ErrSyntax if the text stops being JSON before that depth.
func checkDepth(text string) error {
	if strings.Count(text, "{")+strings.Count(text, "[") <= MaxDepth {
		return nil
	}
	var closers []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '}' || c == ']':
			closers = closers[:max(len(closers)-1, 0)]
		case c != '{' && c != '[':
		case len(closers) < MaxDepth:
			closers = append(closers, c+2) // In ASCII each closing bracket is two past its opening one.
		default:
			slices.Reverse(closers)
			if gjson.Valid(text[:i] + "[]" + string(closers)) {
				return ErrTooDeep
			}
			return ErrSyntax
		}
	}
	return nil
}
