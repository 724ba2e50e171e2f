package markup

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func joined(code Code) string {
	var text strings.Builder
	for _, piece := range code.Pieces {
		text.WriteString(piece.Text)
	}
	return text.String()
}

func TestHighlightKeepsOrderAndDigits(t *testing.T) {
	code := Highlight(`{"z":9007199254740993,"a":["x\":",true,false]}`)
	assert.Equal(t, "{\n  \"z\": 9007199254740993,\n  \"a\": [\n    \"x\\\":\",\n    true,\n    false\n  ]\n}", joined(code))
	assert.Subset(t, code.Pieces, []Piece{{"key", `"z"`}, {"number", "9007199254740993"}, {"string", `"x\":"`}, {"word", "true"}, {"word", "false"}})
	assert.Equal(t, []Piece{{Text: `{"cut": 1`}}, Highlight(`{"cut": 1`).Pieces)
}

func TestALargeOrDeepTextStaysSmall(t *testing.T) {
	long := `{"a":"` + strings.Repeat("é", 500_000) + `"}`
	code := Highlight(long)
	assert.LessOrEqual(t, len(joined(code)), MostShown)
	assert.Equal(t, len(Indent(long)), len(joined(code))+code.Omitted)

	deep := strings.Repeat(`["]",`, 5000) + "1" + strings.Repeat("]", 5000)
	assert.Equal(t, deep, Indent(deep))
}

func TestDiffMarksTheChangedLines(t *testing.T) {
	assert.Equal(t, []Piece{{"", " a"}, {"removed", "--- b"}, {"added", "+c"}}, Diff("a\n-- b", "a\nc").Pieces)
	assert.Empty(t, Diff("same", "same").Pieces)
}
