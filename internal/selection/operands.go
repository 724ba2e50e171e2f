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
			room = roomAfter(member, room-len(key)-memberBytes, depth-1)
			if room < 0 {
				break
			}
		}
	}
	return room - 8
}

// checkLength bounds the result of an addition. It looks at no element, so a loop that appends stays fast.
func checkLength(value any, _ []any) any {
	text, _ := value.(string)
	array, _ := value.([]any)
	if len(text) > maxValueBytes || len(array) > maxIndex {
		return errMemory
	}
	return value
}

// checkText bounds a string that is about to be split or escaped, and lets other values pass.
func checkText(value any, _ []any) any {
	if text, _ := value.(string); len(text) > maxTextBytes {
		return errMemory
	}
	return value
}

// checkIndex bounds an index or a path, since every step of a path can make an array.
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

// checkRepeat bounds the repeat of a string, or the merge of two objects. It lets other operands pass.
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

// checkTable bounds the input of transpose, which pads every row to the longest.
func checkTable(value any, _ []any) any {
	rows, _ := value.([]any)
	for _, row := range rows {
		if cells, _ := row.([]any); len(cells) > maxIndex/len(rows) {
			return errMemory
		}
	}
	return value
}

// checkMatches bounds the matches of a regular expression. It leaves an invalid one for gojq to report.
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
