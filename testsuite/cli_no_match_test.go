package testsuite

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCLIExplainsASelectionThatMatchesNothing(t *testing.T) {
	t.Parallel()
	const note = "0 of 10 matched the selection"
	const jobs = "The commonest values of job:\n   9  Charge\n   1  Fax\n"
	c := newCLI(t)
	q := c.fill("orders", 10)

	for _, test := range []struct {
		args   []string
		values string
	}{
		{[]string{"start", "orders-dlq", "--error", "Currency"}, "of error:\n  10  timeout after "},
		{[]string{"start", "orders-dlq", "--origin", "emails", "--dry-run"}, "of origin:\n  10  orders\n"},
		{[]string{"discard", "orders-dlq", "--reason", "INC-7", "--yes"}, "of reason:\n  10  failed\n"},
		{[]string{"inspect", "orders-dlq", "--select", `.job == "charge"`}, jobs},
	} {
		stdout := c.ok(test.args...).stdout
		assert.Contains(t, stdout, note, test.args)
		assert.Contains(t, stdout, test.values, test.args)
	}
	asJSON := c.ok("start", "orders-dlq", "--job", "charge", "--json")
	assert.Equal(t, note, asJSON.progress().Note)
	assert.Contains(t, asJSON.stderr, jobs)

	assert.NotContains(t, c.ok("start", "orders-dlq", "--reason", "failed", "--log", "kept").stdout, "commonest")
	assert.Zero(t, c.allHome(q))
	replayed := c.ok("replay", "kept", "--to", "orders", "--job", "charge")
	assert.Contains(t, replayed.stderr, note)
	assert.Contains(t, replayed.stdout, jobs)
}
