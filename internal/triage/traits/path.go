package traits

import (
	"regexp"
	"slices"

	"github.com/redrive-sqs/redrive/internal/safetext"
)

// path leads from the message view to a field. Values are as jq has them.
type path []step

// step is an object's key, or each element of an array.
type step struct {
	key  string
	each bool
}

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// String gives the path as people write it in jq.
func (p path) String() string { return p.join("") }

// jq gives the path in a form that fails on no message.
func (p path) jq() string { return p.join("?") }

func (p path) join(guard string) (text string) {
	for i, s := range p {
		switch {
		case s.each:
			text += "[]"
		case identifier.MatchString(s.key):
			text += "." + s.key
		default:
			text += "[" + safetext.Quote(s.key) + "]"
		}
		if i > 1 || i == 1 && p[0].key != "attributes" {
			text += guard
		}
	}
	return text
}

func (p path) inArray() bool { return slices.ContainsFunc(p, func(s step) bool { return s.each }) }

// name is the last key.
func (p path) name() string {
	for _, s := range slices.Backward(p) {
		if !s.each {
			return s.key
		}
	}
	return ""
}

// anyValue reports whether a value that the path leads to passes the test.
func (p path) anyValue(value any, test func(any) bool) bool {
	if len(p) == 0 {
		return test(value)
	}
	switch v := value.(type) {
	case []any:
		return p[0].each && slices.ContainsFunc(v, func(element any) bool { return p[1:].anyValue(element, test) })
	case map[string]any:
		if !p[0].each {
			member, found := v[p[0].key]
			return found && p[1:].anyValue(member, test)
		}
		for _, member := range v { // As jq's [] does.
			if p[1:].anyValue(member, test) {
				return true
			}
		}
	}
	return false
}
