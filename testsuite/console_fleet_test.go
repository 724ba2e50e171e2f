package testsuite

import (
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/internal/testkit"
)

func TestFleetHasAConsoleWithOpenIDConnect(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	provider, err := mockoidc.Run()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, provider.Shutdown()) })
	provider.QueueUser(&mockoidc.MockUser{Subject: "1", Email: operator, EmailVerified: true, Groups: []string{"on-call"}})

	c := newFleet(t).onPostgres(testkit.StartPostgres(t))
	q := newConsoleQueues(c, "orders")
	q.put(1, 5, `"currency":"EUR"`, "timed out", time.Now().Add(-time.Hour))
	q.dlq.Put(standin.Message{Body: `{"job":"charge","meta":{"schema_version":1}}`, SentAt: time.Now().Add(-time.Hour)})
	c.fleetWorker("worker").ready()
	s := c.with("REDRIVE_OIDC_CLIENT_SECRET="+provider.ClientSecret).console(
		"--oidc-issuer", provider.Issuer(), "--oidc-client-id", provider.ClientID, "--oidc-scope", "groups", "--operator", "group:on-call")
	s.post(admin, "/queues/orders-dlq/snapshot").is(http.StatusUnauthorized)
	s.jar, _ = cookiejar.New(nil) // It has no options to refuse.
	assert.Contains(t, s.get(nobody, "/queues/orders-dlq").is(http.StatusOK).text(), operator+" Operator")

	// refresh returns the address of the new snapshot.
	refresh := func() string {
		s.post(nobody, "/queues/orders-dlq/snapshot").is(http.StatusOK)
		require.Contains(t, s.get(nobody, "/queues/orders-dlq/events").html, `"last":true`)
		_, name, found := strings.Cut(s.get(nobody, "/queues/orders-dlq").text(), "redrive inspect log:")
		require.True(t, found)
		return "/logs/" + strings.TrimSuffix(name, "Copy")
	}
	plan := s.post(nobody, refresh()+"/plans", "verb", "redrive", "all", "6").is(http.StatusOK)
	run := s.ended(s.post(nobody, plan.path, "verb", "redrive", "step", "start", "note", "the gateway is back")).text()
	assert.Contains(t, run, "undecodableThe BabelQueue envelope is damaged")
	assert.Contains(t, run, "Start by "+operator)
	assert.Contains(t, run, "the gateway is back")
	assert.Equal(t, numbersFrom(1, 5), ordersIn(t, q.source))
	assert.Contains(t, s.get(nobody, "/queues/orders-dlq").text(), "since the snapshot")

	q.dlq.Take(1)
	q.dlq.Put(q.source.Take(1)...)
	assert.Contains(t, s.get(nobody, refresh()+"/messages/1").text(), "Redriven1 time")
}
