package selection

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/bypass"
	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
	"github.com/redrive-sqs/redrive/transport"
)

func apply(t *testing.T, program string, v *message.View) (Edit, *cause.Fault) {
	t.Helper()
	transform, err := CompileTransform(program, now)
	require.NoError(t, err)
	return transform.Apply(t.Context(), v)
}

func TestABodyKeepsWhatWasNotChanged(t *testing.T) {
	const body = `{ "z": 1.10, "big": 9007199254740993, "s": "\u00e9\/", "in": {"y": 1E2, "x": [ {"b":1, "a":2}, 3 ]} }`
	for _, c := range []struct{ body, program, want string }{
		{body, `.`, body},
		{body, `.body |= walk(.)`, body},
		{body, `.body |= (tojson | fromjson)`, body},
		{body, `.body.z *= 1`, body},
		{body, `.body.big += 2`, `{ "z": 1.10, "big": 9007199254740995, "s": "\u00e9\/", "in": {"y": 1E2, "x": [ {"b":1, "a":2}, 3 ]} }`},
		{body, `del(.body.z, .body.in) | .body.new = "<é>"`, `{ "big": 9007199254740993, "s": "\u00e9\/","new":"<é>" }`},
		{body, `.body = .body.in`, `{"y": 1E2, "x": [ {"b":1, "a":2}, 3 ]}`},
		{body, `.body = {moved: (.body.in.x | reverse), z: .body.z}`, `{ "z": 1.10,"moved":[3,{"b":1, "a":2}] }`},
		{`[ {"b":1, "a":2}, 3 ]`, `.body[0].a = null`, `[ {"b":1, "a":null}, 3 ]`},
		{`[1, 2, 3]`, `.body |= .[:2]`, `[1, 2]`},
		{`[ ]`, `.body += [1]`, `[1 ]`},
		{"{\"a\":1}\n", `del(.body.a)`, "{}\n"},
		{`{"a":1,"a":2,"b":1,"b":2}`, `.body.a = 3`, `{"a":3,"b":1,"b":2}`},
		{`{"Message":"{\"b\": 1}"}`, `.body = .body.Message`, `{"b": 1}`},
		{`"quoted"`, `.body += "!"`, `"quoted!"`},
		{`plain`, `.body += "!"`, `plain!`},
		{`plain`, `.body = {text: .body}`, `{"text":"plain"}`},
		{`null`, `.group = (.body // "g")`, `null`},
	} {
		v := viewOf(c.body)
		edit, fault := apply(t, c.program, v)
		require.Nil(t, fault, c.program)
		assert.Equal(t, c.want, edit.Message.Body, c.program)
		assert.Equal(t, c.want != c.body, edit.Changed, c.program)
		assert.Equal(t, v.Message.Headers, edit.Message.Headers)
		assert.Empty(t, edit.To)
	}
}

func TestAttributesKeepTheirTypes(t *testing.T) {
	v := viewOf(dead)
	edit, fault := apply(t, `.attributes += {tenant: 7, price: "2.50", key: ("hi" | @base64), s: "x", n: .body.data.order}`, v)
	require.Nil(t, fault)
	assert.Equal(t, transport.Headers{
		"tenant": {Type: "String.slug", Value: "7"},
		"price":  {Type: "Number", Value: "2.50"},
		"key":    {Type: "Binary", Value: "hi"},
		"s":      {Type: "String", Value: "x"},
		"n":      {Type: "Number", Value: "9007199254740993"},
	}, edit.Message.Headers)
	assert.True(t, edit.Changed)
	assert.Equal(t, viewOf(dead).Message, v.Message, "the input is not modified")
}

func TestTheBypassHeaderOutlivesAnEdit(t *testing.T) {
	v := viewOf(dead)
	v.Message.Headers[bypass.Header] = transport.Header{Type: "String", Value: "1"}
	edit, fault := apply(t, `del(.attributes)`, v)
	require.Nil(t, fault)
	assert.Equal(t, transport.Headers{bypass.Header: {Type: "String", Value: "1"}}, edit.Message.Headers)
}

func TestGroupAndDestination(t *testing.T) {
	for program, want := range map[string]struct {
		group, to string
		changed   bool
	}{
		`.to = "refunds"`:           {"g", "", false},
		`.to += "-v2"`:              {"g", "refunds-v2", true},
		`.group = .body.data.order`: {"9007199254740993", "", true},
		`del(.group)`:               {"", "", true},
	} {
		edit, fault := apply(t, program, viewOf(dead))
		require.Nil(t, fault)
		assert.Equal(t, dead, edit.Message.Body)
		assert.Equal(t, want.group, edit.Message.Group)
		assert.Equal(t, want.to, edit.To)
		assert.Equal(t, want.changed, edit.Changed)
	}
}

func TestAResultThatIsNoViewIsAFault(t *testing.T) {
	for wantCause, programs := range map[cause.Cause]map[string]string{
		cause.TransformFailed: {
			`select(.job == "other")`: "no result",
			`., .`:                    "several results",
			`repeat(.)`:               "several results",
			`.body.data.card.x = 1`:   "is no object",
		},
		cause.TransformInvalid: {
			`.body`:                   "gave an object that is not the message view",
			`.body.data.card`:         "gave a string that is not the message view",
			`.job = "x"`:              "changed .job",
			`.[.body.data.card] = 1`:  "added a field",
			`.body = .body.absent`:    "set it to null",
			`.body.x = nan`:           "JSON cannot hold",
			`.body.x = "x" * 3000000`: "larger than any queue",
			`.to = .body.absent`:      "left .to empty",
			`.group = []`:             "set .group to an array",
			`.attributes = "x"`:       "set .attributes to a string",
			`.attributes.a = null`:    "set an attribute to null",
			`.attributes.key = "no!"`: "not base64",
			`.body |= reduce range(60) as $i (.; [., .])`: "larger than any queue",
			`.body |= reduce range(1001) as $i (0; [.])`:  "1000 deep",
		},
	} {
		for program, want := range programs {
			_, fault := apply(t, program, viewOf(dead))
			require.NotNil(t, fault, program)
			assert.Equal(t, wantCause, fault.Cause, program)
			assert.Contains(t, fault.Detail, want)
			assert.NotContains(t, fault.Detail, "SECRET")
		}
	}
}

func BenchmarkApply(b *testing.B) {
	transform, err := CompileTransform(`.body.data.price = 3`, now)
	require.NoError(b, err)
	v := viewOf(dead)
	for b.Loop() {
		if _, fault := transform.Apply(b.Context(), v); fault != nil {
			b.Fatal(fault)
		}
	}
}
