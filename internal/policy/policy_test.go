package policy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/policy"
	"github.com/redrive-sqs/redrive/starter"
)

func sample(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("testdata/redrive.yaml")
	require.NoError(t, err)
	return string(data)
}

func read(t *testing.T, text string) (schedules []starter.Schedule) {
	t.Helper()
	found, err := policy.Read("f.yaml", strings.NewReader(text))
	require.NoError(t, err, text)
	for _, s := range found {
		schedules = append(schedules, s.Schedule)
	}
	return schedules
}

// oneSchedule has the lines from line 4 on.
func oneSchedule(lines ...string) string {
	return "schedules:\n  a:\n    dlq: '*-dlq'\n    " + strings.Join(lines, "\n    ") + "\n"
}

func TestRulesAndStepsOverrideTheirSchedule(t *testing.T) {
	nightly := redrive.NewSweepInput("*-dlq")
	nightly.Max = 25000
	pay, retry, drop := nightly.Options, nightly.Options, nightly.Options
	pay.Bypass, pay.Error = true, "timed out"
	retry.Rate, retry.Error, retry.Since = 0.5, "Zeitüberschreitung", "2d"
	drop.Rate, drop.Select, drop.Discard, drop.Log = 0.5, `.reason == "invalid"`, true, "invalid-orders"
	nightly.Rules = []redrive.Rule{
		{Match: redrive.Strings{"pay-dlq"}, Steps: []redrive.Options{pay}},
		{Match: redrive.Strings{"test-*", "old-dlq"}, Skip: true},
		{Match: redrive.Strings{"orders-dlq"}, Steps: []redrive.Options{retry, drop}},
	}
	hourly := redrive.NewSweepInput("mail-dlq")
	hourly.Deadline = redrive.Duration(10 * time.Minute)
	want := []starter.Schedule{{Name: "nightly", Cron: "0 3 * * *", TimeZone: "Europe/Berlin", Sweep: nightly}, {Name: "hourly", Cron: "@hourly", Sweep: hourly}}

	text := sample(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), "---\n" + text + "---\n", utf16} {
		assert.Equal(t, want, read(t, saved))
	}
}

func TestTextIsTakenAsItIsWritten(t *testing.T) {
	in := read(t, oneSchedule("error: 1.50", "job: no", "since: 2025-01-02", "id: [007]", "dryRun: yes", "contains: |", "  timed out"))[0].Sweep
	assert.Equal(t, redrive.Selection{Error: "1.50", Job: "no", Since: "2025-01-02", IDs: redrive.Strings{"007"}, Contains: "timed out"}, in.Selection)
	assert.True(t, in.DryRun)
}

func TestAnchorsAndMergesAreFollowed(t *testing.T) {
	schedules := read(t, "schedules:\n  a: &a {dlq: x, rate: 1, job: j}\n  b: {rate: 2, <<: *a}\n")
	assert.Equal(t, "j", schedules[1].Sweep.Job)
	assert.EqualValues(t, 2, schedules[1].Sweep.Rate)
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                        "1: the file is empty",
		"schedule: {}":                            "1: .*did you mean schedules",
		"schedules:":                              "1: schedules must be keys with values, not nothing",
		"schedules: {}\n---\nschedules: {}":       "2: a second YAML document",
		"schedules:\n  a: &a {<<: *a}":            "2: aliases",
		"schedules:\n  a b: {dlq: x}":             `2: "a b" is no schedule name`,
		"schedules:\n  a: {rate: 1}":              "2: dlq is missing",
		oneSchedule("rat: 1"):                     `4: "rat" is no key of a schedule; did you mean rate\?`,
		oneSchedule("to: x"):                      "4: .*did you mean to_queue",
		oneSchedule("match: x"):                   "4: .*belongs to a rule",
		oneSchedule("dry_run: no", "dryRun: yes"): "5: dry_run is given twice, first on line 4",
		oneSchedule("rate: fast"):                 "4: rate must be a plain number",
		oneSchedule("rate: '5'"):                  "4: rate must be .*quoted",
		oneSchedule("max: 010"):                   "4: max must be a plain whole number",
		oneSchedule("max: 1.000"):                 "4: max must be a plain whole number",
		oneSchedule("bypass: 1"):                  "4: bypass must be true or false",
		oneSchedule("lease: 30"):                  "4: lease must be a duration",
		oneSchedule("error:"):                     "4: error must be text, not nothing",
		oneSchedule("error: timed\u00a0out"):      "4: there is a no-break",
		oneSchedule("error: [a]"):                 "4: error must be text, not a list",
		oneSchedule("error: “timed out”"):         "4: error begins with a curly quote",
		oneSchedule("error: !important x"):        "4: error begins with !",
		oneSchedule("exclude: *-test"):            "4: this is not valid YAML.*quotes",
		oneSchedule("cron: @daily"):               "4: this is not valid YAML",
		oneSchedule("exclude: a, b"):              `4: "a, b" is not a queue pattern`,
		oneSchedule("cron: 0 3 * *"):              "4: cron .* is not valid",
		oneSchedule("timezone: Berlin"):           "4: timezone .* is unknown",
		oneSchedule("to_queue: a b"):              "4: to_queue",
		oneSchedule("rules: {match: x}"):          "4: rules must be a list",
		oneSchedule("rules:", "- rate: 1"):        "5: match is missing",
		oneSchedule("rules:", "- match: x", "  skip: true", "  rate: 1"):                   "6: skip leaves the queue alone",
		oneSchedule("rules:", "- match: x", "  journal_id: j"):                             "6: .*belongs to a schedule",
		oneSchedule("rules:", "- match: x", "  steps: []"):                                 "6: steps is empty",
		oneSchedule("rules:", "- match: x", "  steps:", "  - rate: 1", "    select: .a ["): "8: select .* is not valid jq",
		oneSchedule("select: .a [", "rules:", "- match: x", "- match: y"):                  "4: select .* is not valid jq",
		oneSchedule("job: ''", "rules:", "- match: x", "  discard: true"):                  "4: the selection is empty in job",
	} {
		schedules, err := policy.Read("f.yaml", strings.NewReader(text))
		assert.Empty(t, schedules)
		if assert.Error(t, err, text) {
			assert.Regexp(t, `^f\.yaml:`+want+`[^\n]*$`, err.Error(), text)
		}
	}
}

func TestAFileThatAliasesMakeHugeIsRefused(t *testing.T) {
	text := "schedules:\n  s0: &s0 {dlq: x}\n"
	for i := range 40 {
		text += fmt.Sprintf("  s%d: &s%[1]d {<<: [*s%d, *s%[2]d]}\n", i+1, i)
	}
	_, err := policy.Read("f.yaml", strings.NewReader(text))
	assert.ErrorContains(t, err, "too large")
}

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	schedules := read(t, sample(t))
	schedules[1].TimeZone = "UTC"
	for _, text := range []string{"null", "true", "010", "a: b # c", " x\n", "“x”", "\x1b[2J\u009b", "!x", "a\u00a0b", "*", "<<", strings.Repeat("word  ", 50)} {
		schedules[1].Sweep.Contains = text
		written, err := policy.Format(schedules)
		require.NoError(t, err)
		assert.Equal(t, schedules, read(t, written))
		assert.NotContains(t, written, "\x1b")
	}
	none, err := policy.Format(nil)
	require.NoError(t, err)
	assert.Empty(t, read(t, none))
}

func TestTheSchemaTakesTheSampleAndRefusesMistakes(t *testing.T) {
	data, err := policy.Schema(func(string) string { return "" })
	require.NoError(t, err)
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal(data, &schema))
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	validate := func(text string) error {
		var file map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(text), &file))
		return resolved.Validate(file)
	}

	assert.NoError(t, validate(sample(t)))
	for _, line := range []string{"rat: 1", "rate: fast", "lease: soon", "format: xml", "rules: [{rate: 1}]", "rules: [{match: x, steps: [{journal_id: j}]}]"} {
		assert.Error(t, validate(oneSchedule(line)), line)
	}
}
