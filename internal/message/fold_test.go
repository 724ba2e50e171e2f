package message_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/redrive-sqs/redrive/internal/message"
)

var folds = map[string]string{
	"":                                   "",
	"order 1042 not found":               "order <n> not found",
	"order 1042 not found.":              "order <n> not found.",
	"order 5f3a9c01 not found":           "order <id> not found",
	"order cus_Nf4rFeUfNV2Hib not found": "order cus_<id> not found",
	"order 7B3F9C2A-e41d-4f88-9b2a-1c0d5e6f7a8b not found": "order <uuid> not found",
	"order 2026-03-01T09:30:00.25+02:00 not found":         "order <time> not found",
	"order <n> not found":                                  "order <tag> not found",
	"dial 10.0.0.17:5432: timeout after 1.5s":              "dial <n>:<n>: timeout after <n>s",
	"nil at 0xc000":                      "nil at <id>",
	"AmazonS3Exception in Base64Decoder": "AmazonS3Exception in Base64Decoder",
	"shard12345":                         "shard<n>",
	"shard7":                             "shard7",
	"a.*(b)\n\x1b[m List<int>":           "a.*(b)\n\x1b[m List<int>",
	strings.Repeat("é", 500):             strings.Repeat("é", 100) + "<more>",
	strings.Repeat("é", 100):             strings.Repeat("é", 100),
}

func TestFoldError(t *testing.T) {
	for text, want := range folds {
		assert.Equal(t, want, message.FoldError(text))
	}
}

func TestAFoldedErrorIsShortAndValid(t *testing.T) {
	part := rapid.OneOf(
		rapid.String(),
		rapid.StringMatching(`[0-9a-fx]{1,12}|[0-9A-Za-z]{1,20}|[ .:<>\\(?\n-]{1,3}|<(n|id|more|tag)>`),
		rapid.StringMatching(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?Z?)?`),
		rapid.Just("\xff"),
	)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(part, 0, 40).Draw(t, "parts"), "")
		folded := message.FoldError(text)
		require.True(t, utf8.ValidString(folded))
		require.Less(t, len(folded), 220)
	})
}

func BenchmarkFoldError(b *testing.B) {
	for b.Loop() {
		message.FoldError("payment 7b3f9c2a-e41d-4f88-9b2a-1c0d5e6f7a8b for order 1042 timed out after 30s")
	}
}
