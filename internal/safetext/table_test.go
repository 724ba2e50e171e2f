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
