// Package jsonscan reads and edits JSON text in place, so that whatever is not
// edited keeps its bytes.
package jsonscan

import (
	"errors"
	"strconv"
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
// its members to into. It makes one pass, without recursion.
func Object(text string, into Members) (Members, error) { return scan(text, '{', into) }

// scan checks text, and collects the members of its root if that opens with collect.
func scan(text string, collect byte, into Members) (Members, error) {
	var (
		closers    [MaxDepth]byte
		depth      int
		member     Member
		valueStart int
	)
	i := skipSpace(text, 0)
	collecting := at(text, i) == collect
	for {
		// A member or the root begins at i.
		if depth == 1 {
			member.start = i
		}
		if depth > 0 && closers[depth-1] == '}' {
			end := skipString(text, i)
			if end < 0 {
				return nil, ErrSyntax
			}
			if depth == 1 && collecting {
				member.Key = unquote(text[i:end])
			}
			if i = skipSpace(text, end); at(text, i) != ':' {
				return nil, ErrSyntax
			}
			i = skipSpace(text, i+1)
		}
		if depth == 1 {
			valueStart = i
		}
		if c := at(text, i); c == '{' || c == '[' {
			if depth == MaxDepth {
				return nil, ErrTooDeep
			}
			closer := c + 2 // In ASCII each closing bracket is two past its opening one.
			if i = skipSpace(text, i+1); at(text, i) != closer {
				closers[depth] = closer
				depth++
				continue
			}
			i++
		} else if i = skipScalar(text, i); i < 0 {
			return nil, ErrSyntax
		}

		// A value ends at i, and so may the containers around it.
		for {
			if depth == 1 && collecting {
				member.Value, member.end = Value(text[valueStart:i]), i
				into = append(into, member)
			}
			i = skipSpace(text, i)
			if depth == 0 {
				if i < len(text) {
					return nil, ErrSyntax
				}
				return into, nil
			}
			if at(text, i) != closers[depth-1] {
				break
			}
			depth--
			i++
		}
		if at(text, i) != ',' {
			return nil, ErrSyntax
		}
		i = skipSpace(text, i+1)
	}
}

// at is text[i], or past the end a byte that no token may hold.
func at(text string, i int) byte {
	if i < len(text) {
		return text[i]
	}
	return 0
}

func skipSpace(text string, i int) int {
	for i < len(text) && text[i] <= ' ' && (text[i] == ' ' || text[i] == '\n' || text[i] == '\t' || text[i] == '\r') {
		i++
	}
	return i
}

// skipScalar returns the end of the string, number or literal at i, or -1.
func skipScalar(text string, i int) int {
	var literal string
	switch at(text, i) {
	case '"':
		return skipString(text, i)
	case 't':
		literal = "true"
	case 'f':
		literal = "false"
	case 'n':
		literal = "null"
	default:
		return skipNumber(text, i)
	}
	if end := i + len(literal); end <= len(text) && text[i:end] == literal {
		return end
	}
	return -1
}

// plain marks the bytes that stand for themselves in a string.
var plain = func() (table [256]bool) {
	for c := ' '; c < 256; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

func skipString(text string, i int) int {
	if at(text, i) != '"' {
		return -1
	}
	for i++; ; {
		for i < len(text) && plain[text[i]] {
			i++
		}
		if c := at(text, i); c == '"' {
			return i + 1
		} else if c != '\\' {
			return -1
		}
		switch at(text, i+1) {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			i += 2
		case 'u':
			if _, ok := hexRune(text, i+2); !ok {
				return -1
			}
			i += 6
		default:
			return -1
		}
	}
}

func hexRune(text string, i int) (rune, bool) {
	if i+4 > len(text) {
		return 0, false
	}
	n, err := strconv.ParseUint(text[i:i+4], 16, 16)
	return rune(n), err == nil
}

func skipNumber(text string, i int) int {
	if at(text, i) == '-' {
		i++
	}
	if at(text, i) == '0' {
		i++
	} else if i = skipDigits(text, i); i < 0 {
		return -1
	}
	if at(text, i) == '.' {
		if i = skipDigits(text, i+1); i < 0 {
			return -1
		}
	}
	if c := at(text, i); c != 'e' && c != 'E' {
		return i
	}
	if c := at(text, i+1); c == '+' || c == '-' {
		i++
	}
	return skipDigits(text, i+1)
}

// skipDigits returns the end of one or more digits, or -1.
func skipDigits(text string, start int) int {
	i := start
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return -1
	}
	return i
}
