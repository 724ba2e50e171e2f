package selection

import (
	"regexp"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
)

// The limits on what one instruction may take or make. Each is more than any
// message needs, and keeps the instruction to roughly 100 MiB.
const (
	maxValueBytes = 16 << 20
	maxValueDepth = 2 * jsonscan.MaxDepth
	maxIndex      = 1 << 20
	// maxTextBytes is for a string that is taken apart or escaped, which can make it many times larger.
	maxTextBytes = maxBodyBytes
	// maxMatches counts a regular expression's matches and their captures.
	maxMatches = 200_000
)

// Each check is a jq function that gives its input back, or fails with errMemory.

func checkSize(value any, _ []any) any {
	if roomAfter(value, maxValueBytes, maxValueDepth) < 0 {
		return errMemory
	}
	return value
}

// roomAfter takes the rough size of value from room, and stops once that is negative.
func roomAfter(value any, room, depth int) int {
	if depth < 0 {
		return -1
	}
	switch value := value.(type) {
	case string:
		room -= len(value)
	case []any:
		for i := 0; i < len(value) && room >= 0; i++ {
			room = roomAfter(value[i], room, depth-1)
		}
	case map[string]any:
		for key, member := range value {
			const memberBytes = 32
			if room = roomAfter(member, room-len(key)-memberBytes, depth-1); room < 0 {
				break
			}
		}
	}
	return room - 8
}

// checkLength takes a sum. It looks at no element, so a loop that appends stays fast.
func checkLength(value any, _ []any) any {
	text, _ := value.(string)
	array, _ := value.([]any)
	if len(text) > maxValueBytes || len(array) > maxIndex {
		return errMemory
	}
	return value
}

// checkText takes a string that is about to be taken apart, and lets other values pass.
func checkText(value any, _ []any) any {
	if text, _ := value.(string); len(text) > maxTextBytes {
		return errMemory
	}
	return value
}

// checkIndex takes an index or a path. Every step of a path can make an array.
func checkIndex(value any, _ []any) any {
	path, ok := value.([]any)
	if !ok {
		path = []any{value}
	}
	long := 0
	for _, step := range path {
		if exceeds(step, maxIndex/1024) {
			long++
		}
	}
	if len(path) > maxValueDepth || slices.ContainsFunc(path, func(step any) bool { return exceeds(step, maxIndex/max(long, 1)) }) {
		return errMemory
	}
	return value
}

// checkRepeat takes a string and a count, or two objects to merge. It lets other operands pass.
func checkRepeat(value any, args []any) any {
	switch first := args[0].(type) {
	case string:
		if first != "" && exceeds(args[1], maxValueBytes/len(first)) {
			return errMemory
		}
	case map[string]any:
		if roomAfter(first, maxValueBytes, maxValueDepth) < 0 {
			return errMemory
		}
	}
	return value
}

// checkTable takes rows to transpose, which pads them all to the longest.
func checkTable(value any, _ []any) any {
	rows, _ := value.([]any)
	for _, row := range rows {
		if cells, _ := row.([]any); len(cells) > maxIndex/len(rows) {
			return errMemory
		}
	}
	return value
}

// checkMatches takes a regular expression and its flags, and leaves bad ones for gojq to report.
func checkMatches(value any, args []any) any {
	text, _ := value.(string)
	pattern, _ := args[0].(string)
	flags, _ := args[1].(string)
	if !strings.Contains(flags, "g") || (len(text)+1)*(1+strings.Count(pattern, "(")) <= maxMatches {
		return value
	}
	if strings.Contains(flags, "i") {
		pattern = "(?i)" + pattern
	}
	if strings.Contains(flags, "m") {
		pattern = "(?s)" + pattern
	}
	if re, err := regexp.Compile(pattern); err == nil {
		most := maxMatches / (1 + re.NumSubexp())
		if len(re.FindAllStringIndex(text, most+1)) > most {
			return errMemory
		}
	}
	return value
}

func exceeds(value any, limit int) bool {
	return gojq.TypeOf(value) == "number" && gojq.Compare(value, limit) > 0
}
