package safetext_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/safetext"
)

func TestTable(t *testing.T) {
	headings := []string{"NAME", "NOTE", "COUNT"}
	for want, table := range map[string]safetext.Table{
		"NAME  NOTE  COUNT\n注文            7\na\\nb           12\n": {Headings: headings, Always: 3, AlignNumbers: true},
		"NAME  COUNT\n注文  7\na\\nb  12\n":                          {Headings: headings, Always: 1},
	} {
		var out strings.Builder
		require.NoError(t, table.Write(&out, func(visit func([]string) error) error {
			require.NoError(t, visit([]string{"注文", "", "7"}))
			return visit([]string{"a\nb", "", "12"})
		}))
		assert.Equal(t, want, out.String())
	}
}

func TestATableFitsItsWidthAndLosesNoCell(t *testing.T) {
	row := []string{"a1", "failed", "the gateway did not answer in the time allowed"}
	for width, want := range map[int]string{
		80: "ID  STATE   ERROR\na1  failed  the gateway did not answer in the time allowed\n",
		45: "ID  STATE   ERROR\na1  failed  the gateway did not answer in the\n            time allowed\n",
		30: "ID  STATE\na1  failed\n    error: the gateway did not\n      answer in the time\n      allowed\n",
	} {
		var out strings.Builder
		table := safetext.Table{Headings: []string{"ID", "STATE", "ERROR"}, Width: width}
		require.NoError(t, table.Write(&out, func(visit func([]string) error) error { return visit(row) }))
		assert.Equal(t, want, out.String())
	}
}

func TestWrapKeepsCommandsAndLongWordsWhole(t *testing.T) {
	for line, want := range map[string]string{
		"then `redrive resume q` goes on":    "then\n  `redrive resume q`\n  goes on",
		"see arn:aws:sqs:us-east-1:1:orders": "see\n  arn:aws:sqs:us-east-1:1:orders",
		"注文注文注文 注文注文注文":                      "注文注文注文\n  注文注文注文",
		"a  b":                               "a  b",
	} {
		assert.Equal(t, want, safetext.Wrap(line, 20, "  "))
		assert.Equal(t, line, safetext.Wrap(line, 0, "  "))
	}
}

func TestACellThatCannotBeWrappedGoesUnderItsRow(t *testing.T) {
	name := strings.Repeat("q", 36)
	var out strings.Builder
	table := safetext.Table{Headings: []string{"QUEUE NAME HERE", "BY"}, Always: 2, Width: 48}
	require.NoError(t, table.Write(&out, func(visit func([]string) error) error { return visit([]string{"a", name}) }))
	assert.Equal(t, "QUEUE NAME HERE  BY\na\n    by: "+name+"\n", out.String())
}
