package jsonscan

import (
	"encoding/json"
	"reflect"
	"unsafe"
)

// Decode returns text, which [Object] must have accepted, as jq values.
// Numbers are json.Number, and so stay exact.
func Decode(text string) any {
	d := decoder{text: text}
	return d.value()
}

// Document is decoded text that remembers how it was written, for [Document.Encode].
type Document struct {
	// Root is as [Decode] gives it. It must not be modified in place.
	Root any

	text    string
	sources map[identity]Value
}

// NewDocument decodes text, which [Object] must have accepted.
func NewDocument(text string) *Document {
	d := decoder{text: text, sources: map[identity]Value{}}
	return &Document{Root: d.value(), text: text, sources: d.sources}
}

// identity tells one array or object from an equal one. jq copies what it
// changes, so a container with a known identity is untouched, wherever it moved.
type identity struct {
	address unsafe.Pointer // Never followed. It keeps the address from being reused.
	length  int
}

func identify(container any) identity {
	v := reflect.ValueOf(container)
	return identity{v.UnsafePointer(), v.Len()}
}

// decoder recurses no deeper than MaxDepth, since its text was scanned.
type decoder struct {
	text    string
	i       int
	sources map[identity]Value
}

func (d *decoder) value() any {
	start := skipSpace(d.text, d.i)
	d.i = start
	switch d.text[start] {
	case '{':
		object := map[string]any{}
		for d.more() {
			key := d.string()
			d.i = skipSpace(d.text, d.i) + 1
			object[key] = d.value()
		}
		return d.remember(object, len(object), start)
	case '[':
		array := []any{}
		for d.more() {
			array = append(array, d.value())
		}
		return d.remember(array, len(array), start)
	case '"':
		return d.string()
	}
	d.i = skipScalar(d.text, start)
	switch d.text[start] {
	case 't':
		return true
	case 'f':
		return false
	case 'n':
		return nil
	}
	return json.Number(d.text[start:d.i])
}

// more steps over a bracket or comma, and reports whether a member follows.
func (d *decoder) more() bool {
	d.i = skipSpace(d.text, d.i)
	if c := d.text[d.i]; c != '}' && c != ']' {
		d.i = skipSpace(d.text, d.i+1)
	}
	if c := d.text[d.i]; c != '}' && c != ']' {
		return true
	}
	d.i++
	return false
}

func (d *decoder) string() string {
	start := d.i
	d.i = skipString(d.text, start)
	return unquote(d.text[start:d.i])
}

func (d *decoder) remember(container any, length, start int) any {
	if d.sources != nil && length > 0 { // Empty arrays share one address.
		d.sources[identify(container)] = Value(d.text[start:d.i])
	}
	return container
}
