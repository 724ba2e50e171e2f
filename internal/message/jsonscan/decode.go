package jsonscan

import (
	"encoding/json"
	"reflect"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// Decode returns text, which [Object] must have accepted, as jq values.
// Numbers are json.Number, and so stay exact.
func Decode(text string) any {
	d := decoder{rest: text}
	return d.value()
}

// Document is a decoded value with the text of each of its arrays and objects, for [Document.Encode].
type Document struct {
	// Root is as [Decode] gives it. It must not be modified in place.
	Root any

	text    string
	sources map[identity]Value
}

// NewDocument decodes text, which [Object] must have accepted.
func NewDocument(text string) *Document {
	d := decoder{rest: text, sources: map[identity]Value{}}
	return &Document{Root: d.value(), text: text, sources: d.sources}
}

// identity distinguishes an array or object from an equal copy. jq copies what it
// changes, so a container with a known identity is unchanged, even if it moved.
type identity struct {
	address unsafe.Pointer // Never followed. It keeps the address from being reused.
	length  int
}

func identify(container any) identity {
	v := reflect.ValueOf(container)
	return identity{v.UnsafePointer(), v.Len()}
}

// decoder reads valid JSON in one pass. Unlike encoding/json, it can record the
// text of each array and object.
type decoder struct {
	rest    string
	sources map[identity]Value
}

func (d *decoder) value() any {
	d.skipSeparators()
	start := d.rest
	switch start[0] {
	case '{':
		object := map[string]any{}
		for d.rest = start[1:]; d.more(); {
			key := unquote(d.scalar().Raw)
			object[key] = d.value()
		}
		return d.record(object, start)
	case '[':
		array := []any{}
		for d.rest = start[1:]; d.more(); {
			array = append(array, d.value())
		}
		return d.record(array, start)
	}
	switch scalar := d.scalar(); scalar.Type {
	case gjson.String:
		return unquote(scalar.Raw)
	case gjson.Number:
		return json.Number(scalar.Raw)
	default:
		return scalar.Value()
	}
}

func (d *decoder) skipSeparators() { d.rest = strings.TrimLeft(d.rest, whitespace+",:") }

// more reports whether another member follows. If none does, it consumes the closing bracket.
func (d *decoder) more() bool {
	d.skipSeparators()
	if d.rest[0] != '}' && d.rest[0] != ']' {
		return true
	}
	d.rest = d.rest[1:]
	return false
}

func (d *decoder) scalar() gjson.Result {
	scalar := gjson.Parse(d.rest)
	d.rest = d.rest[len(scalar.Raw):]
	return scalar
}

// record stores the text of the container that began at start and has just ended.
func (d *decoder) record(container any, start string) any {
	if d.sources != nil && identify(container).length > 0 { // Empty arrays share one address.
		d.sources[identify(container)] = Value(start[:len(start)-len(d.rest)])
	}
	return container
}
