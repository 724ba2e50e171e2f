package redrive

import (
	"regexp"
	"strings"
	"unicode"
)

var uuidPattern = regexp.MustCompile(`^[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$`)

// CleanIDs returns IDs as a run reads them: split at commas and space, each
// once, and UUIDs in lower case, as SQS writes them. A string with no id is kept,
// so that a list never becomes empty, which would select every message.
func (s Selection) CleanIDs() []string {
	var ids []string
	seen := map[string]bool{}
	for _, text := range s.IDs {
		parts := splitIDs(text)
		if len(parts) == 0 {
			parts = []string{text}
		}
		for _, id := range parts {
			if uuidPattern.MatchString(id) {
				id = strings.ToLower(id)
			}
			if !seen[id] {
				seen[id] = true
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func splitIDs(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
