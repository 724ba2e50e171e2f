package standin

import (
	"bytes"
	"crypto/md5"
	"encoding/hex"
	"strconv"
)

// reply writes JSON straight into a buffer, and places the commas itself.
type reply struct{ *bytes.Buffer }

func (r reply) separate() {
	if b := r.Bytes(); len(b) > 0 {
		if last := b[len(b)-1]; last != '{' && last != '[' && last != ':' {
			r.WriteByte(',')
		}
	}
}

func (r reply) object(members func()) {
	r.separate()
	r.WriteByte('{')
	members()
	r.WriteByte('}')
}

func (r reply) array(items func()) {
	r.WriteByte('[')
	items()
	r.WriteByte(']')
}

// key begins a member, whose value is written next.
func (r reply) key(name string) reply {
	r.text(name)
	r.WriteByte(':')
	return r
}

// field writes a string member, unless it is empty.
func (r reply) field(name, value string) {
	if value != "" {
		r.key(name).text(value)
	}
}

func (r reply) boolean(v bool) { r.WriteString(strconv.FormatBool(v)) }

func (r reply) text(s string) {
	const digits = "0123456789abcdef"
	r.separate()
	r.Grow(len(s) + len(s)/4 + 2)
	b, start := append(r.AvailableBuffer(), '"'), 0
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			b, start = append(append(b, s[start:i]...), '\\', c), i+1
		case c < ' ':
			b, start = append(append(b, s[start:i]...), '\\', 'u', '0', '0', digits[c>>4], digits[c&15]), i+1
		}
	}
	r.Write(append(append(b, s[start:]...), '"'))
}

// checksum writes the MD5 of content as a member, unless there is no content.
func (r reply) checksum(name, content string) {
	if content == "" {
		return
	}
	r.key(name).Grow(len(content))
	// The buffer's spare room saves allocating a copy to hash.
	sum := md5.Sum(append(r.AvailableBuffer(), content...))
	r.Write(append(hex.AppendEncode(append(r.AvailableBuffer(), '"'), sum[:]), '"'))
}
