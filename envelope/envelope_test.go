package envelope_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/redrive-sqs/redrive/envelope"
)

// core is the least that makes an envelope.
const core = `"job":"urn:shop:refund","trace_id":"t-1","data":{},"meta":{"schema_version":1}`

// TestMain fixes the property test's seed. The flag -rapid.seed=0 picks one at random.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var resets = []struct{ name, body, want string }{
	{"last", `{@,"attempts":3,"dead_letter":{"reason":"failed"}}`, `{@,"attempts":0}`},
	{"first", `{ "dead_letter":{} , @,"attempts":3}`, `{ @,"attempts":0}`},
	{"between", `{"attempts":12, "dead_letter":null, @}`, `{"attempts":0, @}`},
	{"indented", "{\r\n\t@,\r\n\t\"attempts\" : 3,\r\n\t\"dead_letter\" : {\r\n\t}\r\n}\r\n", "{\r\n\t@,\r\n\t\"attempts\" : 0\r\n}\r\n"},
	{"escaped keys", `{@,"\u0061ttempts":3,"dead\u005Fletter":1}`, `{@,"\u0061ttempts":0}`},
	{"duplicates", `{"dead_letter":1,"dead_letter":2,"attempts":1,@,"attempts":2,"dead_letter":3}`, `{"attempts":0,@,"attempts":0}`},
	{"no attempts", `{@,"dead_letter":{"attempts":3}}`, `{@}`},
	{"attempts of another type", `{@,"attempts":{"n":"3"}}`, `{@,"attempts":0}`},
	{"nested namesakes", `{@,"x":{"attempts":3,"dead_letter":1},"Attempts":3}`, `{@,"x":{"attempts":3,"dead_letter":1},"Attempts":3}`},
	{"brackets in strings", `{@,"dead_letter":{"error":"}\\\"],{"},"z":"\"attempts\":3"}`, `{@,"z":"\"attempts\":3"}`},
	{"numbers and escapes", `{@,"x":[9007199254740993,1.10,1E+2,"\u00e9\/é"],"attempts":1}`, `{@,"x":[9007199254740993,1.10,1E+2,"\u00e9\/é"],"attempts":0}`},
}

func TestResetChangesNothingElse(t *testing.T) {
	for _, c := range resets {
		t.Run(c.name, func(t *testing.T) {
			text := strings.Replace(c.body, "@", core, 1)
			body := []byte(text)
			got, err := envelope.Reset(body)
			require.NoError(t, err)
			assert.Equal(t, strings.Replace(c.want, "@", core, 1), string(got))
			assert.Equal(t, text, string(body), "the argument is not modified")
		})
	}
}

func TestRecognition(t *testing.T) {
	deep := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	for name, c := range map[string]struct {
		body string
		want error
	}{
		"urn for job":      {`{"urn":"u","trace_id":"t","data":{},"meta":{"schema_version":1}}`, nil},
		"PHP's empty data": {`{"job":"u","trace_id":"t","data":[],"meta":{"schema_version":1.0}}`, nil},
		"empty":            {``, envelope.ErrNotEnvelope},
		"text":             {`hello`, envelope.ErrNotEnvelope},
		"array":            {`[{` + core + `}]`, envelope.ErrNotEnvelope},
		"no version":       {`{"job":"u","trace_id":"t","data":{},"meta":{}}`, envelope.ErrNotEnvelope},
		"deep":             {deep, envelope.ErrNotEnvelope},
		"version 2":        {`{` + core + `,"meta":{"schema_version":2}}`, envelope.ErrDamaged},
		"version as text":  {`{` + core + `,"meta":{"schema_version":"1"}}`, envelope.ErrNotEnvelope},
		"own version":      {`{"order":1,"meta":{"schema_version":1}}`, envelope.ErrNotEnvelope},
		"own version, cut": {`{"meta":{"schema_version":1},"ord`, envelope.ErrNotEnvelope},
		"only dead_letter": {`{"dead_letter":{},"meta":{"schema_version":1}}`, envelope.ErrDamaged},
		"empty job":        {`{` + core + `,"job":""}`, envelope.ErrDamaged},
		"numeric trace id": {`{` + core + `,"trace_id":7}`, envelope.ErrDamaged},
		"null data":        {`{` + core + `,"data":null}`, envelope.ErrDamaged},
		"cut short":        {`{` + core + `,"dead_le`, envelope.ErrDamaged},
		"deep envelope":    {`{"x":` + deep + `,` + core + `}`, envelope.ErrDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			require.ErrorIs(t, envelope.Check([]byte(c.body)), c.want)
			_, err := envelope.Reset([]byte(c.body))
			require.ErrorIs(t, err, c.want)
		})
	}
}

type member struct{ key, value string }

// decodeMembers is the oracle: encoding/json's reading of an object's members.
func decodeMembers(t require.TestingT, body []byte) []member {
	require.True(t, json.Valid(body), "%s", body)
	decoder := json.NewDecoder(bytes.NewReader(body))
	_, err := decoder.Token()
	require.NoError(t, err)
	var members []member
	for decoder.More() {
		key, err := decoder.Token()
		require.NoError(t, err)
		var value json.RawMessage
		require.NoError(t, decoder.Decode(&value))
		members = append(members, member{key.(string), string(value)})
	}
	return members
}

func checkReset(t require.TestingT, body, got []byte) {
	var want []member
	for _, m := range decodeMembers(t, body) {
		if m.key == "attempts" {
			m.value = "0"
		}
		if m.key != "dead_letter" {
			want = append(want, m)
		}
	}
	require.Equal(t, want, decodeMembers(t, got))
	again, err := envelope.Reset(got)
	require.NoError(t, err)
	require.Equal(t, string(got), string(again))
}

func TestResetAgreesWithADecoder(t *testing.T) {
	space := rapid.StringMatching(`[ \t\r\n]{0,2}`)
	key := rapid.SampledFrom([]string{
		`"attempts"`, `"attempt\u0073"`, `"dead_letter"`, `"\u0064ead_letter"`, `"Dead_Letter"`, `"attempts "`, `"\\"`, `""`,
	})
	scalar := rapid.StringMatching(`null|true|-?[1-9]\d{0,20}(\.\d{1,3})?(e-?\d)?|"([a-z{}\[\],:é😀]|\\["\\/n]|\\u00e9){0,8}"`)
	var value *rapid.Generator[string]
	pair := rapid.Custom(func(t *rapid.T) string {
		return key.Draw(t, "key") + space.Draw(t, "space") + ":" + space.Draw(t, "space") + value.Draw(t, "value")
	})
	join := func(t *rapid.T, parts []string) string {
		for i := range parts {
			parts[i] = space.Draw(t, "space") + parts[i] + space.Draw(t, "space")
		}
		return strings.Join(parts, ",")
	}
	value = rapid.OneOf(scalar, scalar, scalar,
		rapid.Custom(func(t *rapid.T) string { return "[" + join(t, rapid.SliceOfN(value, 0, 2).Draw(t, "elements")) + "]" }),
		rapid.Custom(func(t *rapid.T) string { return "{" + join(t, rapid.SliceOfN(pair, 0, 2).Draw(t, "members")) + "}" }),
	)
	rapid.Check(t, func(t *rapid.T) {
		members := append(rapid.SliceOfN(pair, 0, 6).Draw(t, "members"), strings.Split(core, ",")...)
		body := []byte(space.Draw(t, "space") + "{" + join(t, rapid.Permutation(members).Draw(t, "order")) + "}")
		got, err := envelope.Reset(body)
		require.NoError(t, err)
		checkReset(t, body, got)
	})
}

func FuzzReset(f *testing.F) {
	for _, c := range resets {
		f.Add([]byte(strings.Replace(c.body, "@", core, 1)))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		got, err := envelope.Reset(body)
		if err != nil {
			require.Nil(t, got)
			return
		}
		checkReset(t, body, got)
	})
}

func BenchmarkReset(b *testing.B) {
	body := []byte(`{` + core + `,"attempts":3,"dead_letter":{"error":"` + strings.Repeat("x", 380) + `"}}`)
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		if _, err := envelope.Reset(body); err != nil {
			b.Fatal(err)
		}
	}
}
