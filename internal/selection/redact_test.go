package selection

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/transport"
)

func TestRedactMasksAPathOrMoreAndNeverLess(t *testing.T) {
	const notification = `{"Type":"Notification","MessageId":"m","TopicArn":"arn:aws:sns:us-east-1:123456789012:t","Message":`
	for _, c := range []struct{ path, body, want, warning string }{
		{".body.cards[].n", `{"cards": [{"n": 4111}, {}], "x": 1.50}`, `{"cards": [{"n": "REDACTED"}, {}], "x": 1.50}`, ""},
		{".payload.card", notification + `"{\"card\":4111}"}`, notification + `"{\"card\":\"REDACTED\"}"}`, ""},
		{".payload.card", notification + `"{\"card\":4111}","Signature":"c2ln"}`, `{"card":"REDACTED"}`, ""},
		{".body.cards[].n", `{"cards":["4111",{"n":4111}]}`, "REDACTED", "masked whole"},
		{".body.crad", `{"card":4111}`, `{"card":4111}`, "masked nothing"},
	} {
		r, err := CompileRedactor([]string{c.path})
		require.NoError(t, err)
		assert.Equal(t, c.want, r.Redact(t.Context(), transport.Message{ID: "m", Body: c.body}).Body)
		if c.warning == "" {
			assert.Empty(t, r.Warnings())
		} else if assert.Len(t, r.Warnings(), 1) {
			assert.Contains(t, r.Warnings()[0], c.warning)
		}
	}
	_, err := CompileRedactor([]string{".body["})
	assert.ErrorContains(t, err, `--redact ".body[" is not valid jq`)
}
