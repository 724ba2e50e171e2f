package idlist_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/redrive-sqs/redrive/internal/cli/idlist"
)

const (
	first  = "6b1f0c9e-3d74-4a58-b2e6-90c5d7a8f413"
	second = "d42a7e10-95bc-4c3f-a681-2f0e8b5d9c77"
)

// fill puts the two ids in place of @ and &.
var fill = strings.NewReplacer("@", first, "&", second).Replace

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fill("id\r\n@\r\n&\r\n"))
	require.NoError(t, err)
	for name, file := range map[string]string{
		"plain":              "@\n&",
		"mark and CRLF":      "\ufeff@\r\n&\r\n",
		"CR":                 "@\r&\r",
		"UTF-16":             utf16,
		"blanks and repeats": "\n \n# from the alarm\n  @\u00a0\n\n&\t\n@\n",
		"any heading":        "Failed orders\n@\n&\n",
		"quotes":             "\"@\",\n'&'\n",
		"one line":           strings.ToUpper(first) + ", &\n",
		"upper case":         strings.ToUpper(first) + "\n&\n",
		"report":             "outcome,id,detail\nfailed,@,\"a, \"\"b\"\"\r\nc\"\nskipped,&,\n",
		"tabs":               "job\tMessageId\n\t@\na, b\t&\n",
		"semicolons":         "sep=;\n\"Message ID\";\"job\"\n\"@\";\"x\"\n;\n&;y\n",
		"titles":             "Export of 1 March 2026,\n,\nmessage_id,job\n@,x\n&,y\n",
		"joined files":       "id,job\n@,x\n\ufeffid,job\n&,y\n",
		"empty columns":      "@;;\n&;;\n",
	} {
		t.Run(name, func(t *testing.T) {
			if file != utf16 {
				file = fill(file)
			}
			ids, err := idlist.Read(iotest.OneByteReader(strings.NewReader(file)))
			require.NoError(t, err)
			assert.Equal(t, []string{first, second}, ids)
		})
	}
}

func TestLogEntryNumbers(t *testing.T) {
	ids, err := idlist.Read(strings.NewReader("7\n1042\n"))
	require.NoError(t, err)
	assert.Equal(t, []string{"7", "1042"}, ids)
}

func TestDoubtNamesTheLine(t *testing.T) {
	for file, want := range map[string]string{
		"":                          "lists no ids",
		"id\n\n":                    "lists no ids",
		"@,&\n&,@\n":                "line 1 has several values",
		"job,key\nx,@\n":            "line 1 has several values",
		"id\n7\n1,042\n":            "line 3 has several values",
		"id,message_id\n7,@\n":      `line 1 has the columns "id" and "message_id"`,
		"job,id\r\nx,@\r\ny,\r\n":   "line 3 has nothing in the id column",
		"job,id\nx,@\na,1,&\n":      "line 3 has 3 values under 2 headings",
		"id,job\n@,\"x\n&,y\n":      "line 2 has a stray or unclosed quote",
		"@\nTotal\n":                `line 2 has "Total"`,
		"1.04E+03\n7\n":             `line 1 has "1.04E+03"`,
		"@ &\n@\n":                  "line 1 has \"6b1f",
		"{\"id\":\"@\"}\n":          "line 1 has a stray or unclosed quote",
		"@\n\x1b]0;title\x07\n":     `line 2 has "\x1b]0;title\a"`,
		"@\nid,job\n&,x\n":          "line 2 has several values",
		"Failed orders\nmore\n@\n&": `line 2 has "more"`,
	} {
		_, err := idlist.Read(strings.NewReader(fill(file)))
		assert.ErrorContains(t, err, want, file)
	}
}

func TestTooManyIDsAreRefused(t *testing.T) {
	var file strings.Builder
	for i := range 100_000 {
		fmt.Fprintln(&file, 1_000_000+i)
	}
	ids, err := idlist.Read(strings.NewReader(file.String()[:8*10_000]))
	require.NoError(t, err)
	assert.Len(t, ids, 10_000)

	_, err = idlist.Read(strings.NewReader(file.String()))
	require.ErrorContains(t, err, "line 10001 is past the limit of 10000 ids")
}

func TestAReadErrorIsPassedOn(t *testing.T) {
	broken := errors.New("is a directory")
	_, err := idlist.Read(iotest.ErrReader(broken))
	require.ErrorIs(t, err, broken)
}
