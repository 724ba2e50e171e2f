package traits

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/redrive-sqs/redrive/internal/safetext"
)

// Kind is what a trait says of its field.
type Kind string

// The kinds of trait.
const (
	Missing Kind = "missing"
	Present Kind = "present"
	Value   Kind = "value"
	Type    Kind = "type"
	Range   Kind = "range"
	Length  Kind = "length"
)

// condition is a test of one field, in words, in jq and in Go.
type condition struct {
	path path
	kind Kind
	// operand is the scalar of a Value, or the name of a Type.
	operand any
	// low and high bound a Range or a Length, and belong to it. One may be "".
	low, high json.Number
}

var typeNames = map[any]string{"null": "null", "array": "an array", "object": "an object", "string": "a string", "number": "a number", "boolean": "a boolean"}

func literal(scalar any) string {
	switch v := scalar.(type) {
	case string:
		return safetext.Quote(v)
	case json.Number:
		return string(v)
	case bool:
		return strconv.FormatBool(v)
	}
	return ""
}

func (c condition) String() string {
	field := c.path.String()
	if c.path.inArray() {
		field = "some " + field
	}
	bounds := fmt.Sprintf("from %s to %s", c.low, c.high)
	switch {
	case c.low == c.high || c.kind == Length && c.high == "0":
		bounds = string(c.high)
	case c.high == "":
		bounds = string(c.low) + " or more"
	case c.low == "":
		bounds = string(c.high) + " or less"
	}
	switch c.kind {
	case Value:
		return field + " is " + literal(c.operand)
	case Type:
		return field + " is " + typeNames[c.operand]
	case Range:
		return field + " is " + bounds
	case Length:
		return field + " has length " + bounds
	}
	return field + " is " + string(c.kind)
}

// jq fails on no message, and can be joined to another condition by "and".
func (c condition) jq() string {
	last := len(c.path) - 1
	values, parents, key := c.path.jq(), c.path[:last].jq()+" | objects", safetext.Quote(c.path[last].key)
	var bounds []string
	if c.low != "" {
		bounds = append(bounds, ". >= "+string(c.low))
	}
	if c.high != "" {
		bounds = append(bounds, ". <= "+string(c.high))
	}
	switch {
	case c.kind == Missing && c.path.inArray():
		return fmt.Sprintf("any(%s; has(%s) | not)", parents, key)
	case c.kind == Missing:
		return fmt.Sprintf("all(%s; has(%s) | not)", parents, key)
	case c.kind == Present:
		return fmt.Sprintf("any(%s; has(%s))", parents, key)
	case c.kind == Type && c.operand == "null" && last > 0 && !c.path[last].each: // jq reads a missing key as null.
		return fmt.Sprintf("any(%s; has(%s) and .[%[2]s] == null)", parents, key)
	case c.kind == Type:
		return fmt.Sprintf("any(%s; type == %s)", values, literal(c.operand))
	case c.kind == Value:
		return fmt.Sprintf("any(%s; . == %s)", values, literal(c.operand))
	case c.kind == Range:
		return fmt.Sprintf("any(%s | numbers; %s)", values, strings.Join(bounds, " and "))
	}
	return fmt.Sprintf("any(%s | strings, arrays | length; %s)", values, strings.Join(bounds, " and "))
}

// holds gives the answer of the jq program.
func (c condition) holds(fields Fields) bool {
	root, last := map[string]any(fields), len(c.path)-1
	switch {
	case c.kind == Missing && c.path.inArray():
		return c.path[:last].anyValue(root, func(parent any) bool {
			object, isObject := parent.(map[string]any)
			_, has := object[c.path[last].key]
			return isObject && !has
		})
	case c.kind == Missing:
		return !c.path.anyValue(root, func(any) bool { return true })
	}
	return c.path.anyValue(root, func(value any) bool {
		f := fact{scalar: value, jsonType: gojq.TypeOf(value), length: -1}
		if c.kind == Length {
			f.length = lengthOf(value)
		}
		return c.accepts(&f)
	})
}

// accepts tests one value. It does not serve for Missing.
func (c condition) accepts(f *fact) bool {
	within := func(n any) bool {
		return (c.low == "" || gojq.Compare(n, c.low) >= 0) && (c.high == "" || gojq.Compare(n, c.high) <= 0)
	}
	switch c.kind {
	case Value:
		return gojq.Compare(f.scalar, c.operand) == 0
	case Type:
		return f.jsonType == c.operand
	case Range:
		return f.jsonType == "number" && f.scalar != nil && within(f.scalar)
	case Length:
		return f.length >= 0 && within(f.length)
	}
	return true
}
