package jsonscan_test

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
)

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		``, ` `, `{}`, `[]`, ` { } `, `[[],{}]`, `{"a":1,"a":[2,{"b":null}]}`, `{"a":}`, `{"a":1,}`, `[1,]`, `[1 2]`, `{1:2}`,
		`[}`, `{]`, `{"a":1}x`, `-`, `-0.0e+1`, `01`, `1.`, `1e`, `tru`, `nulll`, `"\ud83d\ude00 \ud83d \ude00 \ud83d\u0041"`,
		`"\u12"`, `"\u+123"`, `"\x"`, "\"\t\"", `"\"\\\/\b\f\n\r\t"`, "{ \"\\u0061\" :\t[ 1.10 , true ]\r\n}", "{}\x00",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		members, err := jsonscan.Object(text, nil)
		if errors.Is(err, jsonscan.ErrTooDeep) {
			return
		}
		require.Equal(t, json.Valid([]byte(text)), err == nil)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		var want any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&want))
		require.Equal(t, want, jsonscan.Decode(text))
		require.Equal(t, text, members.Splice(text, func(i int) jsonscan.Value { return members[i].Value }))

		// An equal value that shares nothing with the document still keeps its bytes.
		again, err := jsonscan.NewDocument(text).Encode(want, math.MaxInt32)
		require.NoError(t, err)
		require.Equal(t, text, again)

		compact, err := jsonscan.Encode(want, math.MaxInt32)
		require.NoError(t, err)
		require.Equal(t, want, jsonscan.Decode(compact))
	})
}

func TestNestingIsLimited(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	_, err := jsonscan.Object(nested(jsonscan.MaxDepth), nil)
	require.NoError(t, err)
	_, err = jsonscan.Object(nested(jsonscan.MaxDepth+1), nil)
	require.ErrorIs(t, err, jsonscan.ErrTooDeep)

	_, err = jsonscan.Encode([]any{jsonscan.Decode(nested(jsonscan.MaxDepth))}, 1<<20)
	require.ErrorIs(t, err, jsonscan.ErrTooDeep)
}

func TestOnlyBracketsOfValidJSONCountAsNesting(t *testing.T) {
	deep := strings.Repeat("[", jsonscan.MaxDepth+1)
	for text, want := range map[string]error{
		`{"a":"\"` + deep + `"}`:                              nil,
		"[" + strings.Repeat("{},", jsonscan.MaxDepth) + "1]": nil,
		"plain text " + deep:                                  jsonscan.ErrSyntax,
		strings.Repeat("{", jsonscan.MaxDepth+1):              jsonscan.ErrSyntax,
		`{"a":` + deep + "oops":                               jsonscan.ErrTooDeep,
		strings.Repeat(`{"a":[`, 100_000):                     jsonscan.ErrTooDeep,
	} {
		_, err := jsonscan.Object(text, nil)
		assert.ErrorIs(t, err, want, "%.20s", text)
	}
}

func TestValuesOfTheWrongTypeAreZero(t *testing.T) {
	root, err := jsonscan.Object(`{"s":"x","n":7,"n":8,"huge":99999999999999999999,"list":[1,"b"]}`, nil)
	require.NoError(t, err)
	n, ok := root.Get("n").Int()
	assert.True(t, ok)
	assert.Equal(t, int64(8), n)
	_, ok = root.Get("huge").Int()
	assert.False(t, ok)
	assert.Empty(t, root.Get("n").Text())
	assert.Empty(t, root.Get("s").Get("x"))
	assert.Empty(t, root.Get("absent").Elements())
	assert.Equal(t, "b", root.Get("list").Elements()[1].Value.Text())
}

func TestAppendStringWritesOnlyWhatSQSAccepts(t *testing.T) {
	got := jsonscan.AppendString(nil, "é<\"\\\n\x00\x1b\u009b\uffff\xff😀")
	assert.Equal(t, `"é<\"\\\n\u0000\u001b\u009b\uffff`+"\ufffd"+`😀"`, string(got))
}

func TestEncodeGivesUpOnAValueThatSharesItself(t *testing.T) {
	var value any = "x"
	for range 100 {
		value = []any{value, value}
	}
	_, err := jsonscan.Encode(value, 1000)
	require.ErrorIs(t, err, jsonscan.ErrTooLong)
}
