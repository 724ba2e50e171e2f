package message

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxFolded is the length in bytes at which a folded error is cut.
const maxFolded = 200

const (
	uuidPattern = `[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}`
	timePattern = `\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?`
)

// Text that already looks like one of the placeholders becomes <tag>, so that it is not taken for one.
var placeholders = []string{"<uuid>", "<time>", "<id>", "<n>", "<tag>", "<more>"}

var (
	leadingUUID = regexp.MustCompile(`^` + uuidPattern)
	leadingTime = regexp.MustCompile(`^` + timePattern)
)

// FoldError replaces the parts of an error that differ from one message to the
// next with <uuid>, <time>, <id> (hex included) and <n>, and all past about 200
// bytes with <more>. The result is valid UTF-8, and shares no memory with s.
func FoldError(s string) string {
	var out strings.Builder
	for i := 0; i < len(s); {
		if out.Len() >= maxFolded {
			out.WriteString("<more>")
			break
		}
		var before byte
		if i > 0 {
			before = s[i-1]
		}
		if placeholder, length := variablePart(s[i:], before); length > 0 {
			out.WriteString(placeholder)
			i += length
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		out.WriteRune(r)
		i += size
	}
	return out.String()
}

// variablePart returns the placeholder for the start of s and the length that it
// replaces, or 0. before is the byte that precedes s.
func variablePart(s string, before byte) (string, int) {
	if !isAlnum(s[0]) {
		return "<tag>", len(leadingPlaceholder(s))
	}
	if !isAlnum(before) {
		word := s[:span(s, isAlnum)]
		if len(word) == 8 && strings.HasPrefix(s[8:], "-") && leadingUUID.MatchString(s) {
			return "<uuid>", 36
		}
		if len(word) == 4 && strings.HasPrefix(s[4:], "-") {
			if t := leadingTime.FindString(s); t != "" {
				return "<time>", len(t)
			}
		}
		if isID(word) {
			return "<id>", len(word)
		}
	}
	length := span(s, isDigit)
	if length == 0 || length < 3 && isAlnum(before) { // S3, EC2 and Base64 are names.
		return "", 0
	}
	for length+1 < len(s) && s[length] == '.' && isDigit(s[length+1]) {
		length += 1 + span(s[length+1:], isDigit)
	}
	return "<n>", length
}

// isID reports whether a word of letters and digits is hex, or changes between
// digits, lower and upper case more often than a name does.
func isID(word string) bool {
	if span(word, isDigit) == len(word) || span(word, isLetter) == len(word) {
		return false
	}
	if hex, prefixed := strings.CutPrefix(word, "0x"); span(hex, isHex) == len(hex) && (prefixed || len(hex) >= 6) {
		return true
	}
	changes := 0
	for i := 1; i < len(word); i++ {
		if isDigit(word[i-1]) != isDigit(word[i]) || word[i-1] >= 'a' && word[i] <= 'Z' {
			changes++
		}
	}
	return len(word) >= 8 && changes*4 > len(word)
}

func leadingPlaceholder(s string) string {
	if s[0] != '<' {
		return ""
	}
	name := s[:min(len(s), span(s[1:], isLetter)+2)]
	if !slices.Contains(placeholders, name) {
		return ""
	}
	return name
}

// span is the length of the start of s whose bytes are all in a class.
func span(s string, in func(byte) bool) int {
	i := 0
	for i < len(s) && in(s[i]) {
		i++
	}
	return i
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isAlnum(c byte) bool  { return isDigit(c) || isLetter(c) }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
