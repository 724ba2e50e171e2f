package sqs_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/transport"
	"github.com/redrive-sqs/redrive/transport/sqs"
)

func TestAMissingQueueNamesWhereItWasAskedFor(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	const causes = "; it is missing there, or these credentials are denied sqs:GetQueueUrl on it"
	for ref, place := range map[string]string{
		"gone": "us-east-1, account 123456789012",
		"arn:aws:sqs:eu-west-1:210987654321:gone":                 "eu-west-1, account 210987654321",
		"https://eu-west-2.queue.amazonaws.com/210987654321/gone": "eu-west-2, account 210987654321",
	} {
		_, err := r.Describe(t.Context(), ref)
		assert.ErrorIs(t, err, transport.ErrNotFound)
		assert.EqualError(t, err, "look up gone: queue does not exist: asked region "+place+causes)
	}

	r.always(standin.Verdict{Fail: standin.QueueDoesNotExist})
	_, err := sqs.FromConfig(r.server.AWSConfig()).Describe(t.Context(), "gone")
	assert.ErrorContains(t, err, "region us-east-1, account of these credentials"+causes, "STS failed too")
}

func TestASkewedClockIsNamed(t *testing.T) {
	for _, c := range []struct {
		code, message string
		serverAhead   time.Duration
		want          string
	}{
		{"SignatureDoesNotMatch", "Signature expired: ...", 20 * time.Minute, "clock is 20m0s behind AWS's"},
		{"RequestExpired", "", -time.Hour, "clock is 1h0m0s ahead of AWS's"},
		{"InvalidSignatureException", "Signature not yet current: ...", 0, "clock is too far from AWS's"},
		{"SignatureDoesNotMatch", "Check your key.", 0, "sign in again"},
		{"ExpiredToken", "", time.Hour, "sign in again"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", time.Now().Add(c.serverAhead).UTC().Format(http.TimeFormat))
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprintf(w, `{"__type":%q,"message":%q}`, c.code, c.message)
		}))
		_, err := sqs.FromConfig(configFor(server.URL)).Describe(t.Context(), "orders")
		server.Close()
		assert.ErrorIs(t, err, transport.ErrCredentials)
		assert.ErrorContains(t, err, c.want)
		assert.NotRegexp(t, "clock.*sign in", err.Error())
	}
}

func TestAnMFACodeIsAskedForOnce(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	file := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(file, []byte("[profile base]\naws_access_key_id=base\naws_secret_access_key=secret\n"+
		"[profile ops]\nsource_profile=base\nmfa_serial=phone\nrole_arn="+roleARN+"\n"), 0o600))
	fromEnv(t, r.server, "AWS_CONFIG_FILE="+file)

	_, err := sqs.Load(t.Context(), sqs.Settings{Profile: "ops"})
	assert.ErrorContains(t, err, "mfa_serial needs a code from phone, and there is no terminal")

	var asked []string
	queues, err := sqs.Load(t.Context(), sqs.Settings{Profile: "ops", AskMFACode: func(device string) (string, error) {
		asked = append(asked, device)
		return "123456", nil
	}})
	require.NoError(t, err)
	for _, region := range []string{"us-east-1", "eu-west-1"} {
		q := r.server.CreateQueue("arn:aws:sqs:"+region+":210987654321:orders", standin.Settings{Private: true})
		_, err = queues.Describe(t.Context(), q.ARN)
		require.NoError(t, err)
	}

	r.server.SetHook(func(context.Context, standin.Request) standin.Verdict {
		return standin.Verdict{Fail: standin.ExpiredToken}
	})
	_, err = queues.Describe(t.Context(), "orders")
	require.ErrorIs(t, err, transport.ErrCredentials)
	_, err = queues.Describe(t.Context(), "orders")
	assert.ErrorContains(t, err, "the MFA session has ended")
	assert.Equal(t, []string{"phone"}, asked)
}
