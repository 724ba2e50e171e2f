package triage

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/safetext"
	"github.com/redrive-sqs/redrive/transport"
)

func TestEachSelectPicksExactlyItsGroup(t *testing.T) {
	long := strings.Repeat("é", 250)
	groups := [][][2]string{
		{{"charge", "timeout after 30 ms"}, {"charge", "timeout after 5000 ms"}},
		{{"refund", "timeout after 30 ms"}},
		{{"charge", "order 0b9c1c1e-8f0a-4c57-9d55-0d2f6f1a7b10 (a+b)"}, {"charge", "order 1b9c1c1e-8f0a-4c57-9d55-0d2f6f1a7b11 (a+b)"}},
		{{"charge", ""}},
		{{"upload", "9f86d081 failed"}, {"upload", "a3c4e5f6 failed"}},
		{{"upload", "backup failed"}},
		{{"upload", "due 2024-1-2"}, {"upload", "due 2024-01-02"}},
		{{"fetch", "status 402 from a.example.com"}, {"fetch", "status 402 from b.example.com"}},
		{{"fetch", "status 503 from a.example.com"}},
		{{`it's \(.id) "$HOME"`, "\x1b[2J\u202e`id` !! 'x' 7\n\U000e0041"}},
		{{long + "one", "x"}, {long + "two", "x"}},
		{{long, "x"}},
		{{"nul\x00", "x"}},
		{{"trace", strings.Repeat("frame ", 200) + "refused"}},
		{{"trace", strings.Repeat("frame ", 200) + "timed out"}},
	}
	var messages []transport.Message
	want := map[string][]string{}
	for g, members := range groups {
		for m, member := range members {
			id, first := fmt.Sprintf("%d-%d", g, m), fmt.Sprintf("%d-0", g)
			messages = append(messages, letter(id, member[0], member[1], time.Now().Add(time.Duration(m-9)*time.Minute)))
			want[first] = append(want[first], id)
		}
	}

	d := inspect(t, redrive.Options{}, messages...)
	require.Len(t, d.Groups, len(groups))
	for _, g := range d.Groups {
		assert.Equal(t, want[g.Oldest.ID], d.picked(t, g.Select), g.Select)
		assert.Equal(t, g.Select, safetext.Line(g.Select))
		if shell, err := exec.LookPath("sh"); err == nil {
			pasted, err := exec.CommandContext(t.Context(), shell, "-c", "printf %s "+shellQuote(g.Select)).Output()
			require.NoError(t, err)
			assert.Equal(t, g.Select, string(pasted))
		}
	}
}

func TestGroupByKeepsTheRunsSelectAndSparesWhatItFailsOn(t *testing.T) {
	messages := []transport.Message{
		{ID: "a", Body: `{"shop":"x"}`}, {ID: "b", Body: `{"shop":"x"}`}, {ID: "c", Body: `{"shop":[1.0]}`},
		{ID: "left", Body: `{"shop":"x"}`}, {ID: "text", Body: "plain"},
	}
	options := redrive.Options{GroupBy: ".body.shop # the tenant"}
	options.Select = `.id != "left"`
	d := inspect(t, options, messages...)
	picks := map[string][]string{}
	for _, g := range d.Groups {
		if picks[string(g.Key)] = nil; g.Select != "" {
			picks[string(g.Key)] = d.picked(t, g.Select)
		}
	}
	assert.Equal(t, map[string][]string{`"x"`: {"a", "b"}, `[1]`: {"c"}, "": nil}, picks)
	assert.Contains(t, d.text(t), "dlq: 5 messages, 4 selected\n")

	d = inspect(t, redrive.Options{GroupBy: ".body.shop"}, messages[:3]...)
	assert.Equal(t, `(.body.shop) == "x"`, d.Groups[0].Select)
}
