package sqs_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/transport"
	"github.com/redrive-sqs/redrive/transport/sqs"
)

const roleARN = "arn:aws:iam::210987654321:role/mover"

// fromEnv calls New in the stand-in's environment, with some variables replaced.
func fromEnv(t *testing.T, server *standin.Server, changes ...string) *sqs.Transport {
	// These would lead the SDK to credentials of the machine's own.
	changes = append(changes, "AWS_DEFAULT_REGION=", "AWS_ACCESS_KEY=", "AWS_WEB_IDENTITY_TOKEN_FILE=",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=", "AWS_CONTAINER_CREDENTIALS_FULL_URI=")
	for _, variable := range append(server.Env(), changes...) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	queues, err := sqs.New(t.Context())
	require.NoError(t, err)
	return queues
}

func TestRetrySettingsInTheEnvironmentAreIgnored(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	r.always(standin.Verdict{Fail: standin.InternalError})
	_, err := fromEnv(t, r.server, "AWS_MAX_ATTEMPTS=5", "AWS_RETRY_MODE=adaptive").Publish(t.Context(), r.queue, two)
	assert.Error(t, err)
	assert.Equal(t, 1, r.server.Stats().Total)
}

func TestAMissingRegionMattersOnlyToABareName(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	queues := fromEnv(t, r.server, "AWS_REGION=")
	_, err := queues.Describe(t.Context(), "orders")
	assert.EqualError(t, err, "look up orders: rejected: no AWS region is set; give --region or set AWS_REGION, or give the queue's URL or ARN")
	_, err = queues.Describe(t.Context(), r.orders.ARN)
	assert.NoError(t, err)
	_, err = queues.AssumeRole(t.Context(), roleARN)
	assert.NoError(t, err)
}

func TestMissingCredentialsNameTheNextStep(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	_, err := fromEnv(t, r.server, "AWS_ACCESS_KEY_ID=").Describe(t.Context(), "orders")
	assert.ErrorIs(t, err, transport.ErrCredentials)
	assert.EqualError(t, err, "look up orders: no valid credentials: none were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	assert.Zero(t, r.server.Stats().Total)
}

func TestARenewedCredentialsFileIsPickedUp(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	r.server.SetHook(func(_ context.Context, request standin.Request) standin.Verdict {
		if request.AccessKey == "old" {
			return standin.Verdict{Fail: standin.ExpiredToken}
		}
		return standin.Verdict{}
	})
	file := filepath.Join(t.TempDir(), "credentials")
	write := func(key string) {
		require.NoError(t, os.WriteFile(file, []byte("[default]\naws_access_key_id="+key+"\naws_secret_access_key=secret\n"), 0o600))
	}
	write("old")
	queues := fromEnv(t, r.server, "AWS_ACCESS_KEY_ID=", "AWS_SHARED_CREDENTIALS_FILE="+file)
	_, err := queues.Describe(t.Context(), "orders")
	require.ErrorIs(t, err, transport.ErrCredentials)

	write("new")
	_, err = queues.Describe(t.Context(), "orders")
	assert.NoError(t, err)
}

func TestARoleReachesItsOwnAccount(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	theirs := r.server.CreateQueue("arn:aws:sqs:us-east-1:210987654321:orders", standin.Settings{Private: true})
	_, err := r.Describe(t.Context(), theirs.ARN)
	require.ErrorIs(t, err, transport.ErrDenied)

	asRole, err := r.AssumeRole(t.Context(), roleARN)
	require.NoError(t, err)
	q, err := asRole.Describe(t.Context(), "orders")
	require.NoError(t, err)
	_, err = asRole.Publish(t.Context(), q, two)
	require.NoError(t, err)
	assert.Equal(t, 2, theirs.Counts().Total())
	assert.Equal(t, 1, r.server.Stats().ByAction[standin.AssumeRole])
}

func TestARefusedRoleFailsAtOnce(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	r.always(standin.Verdict{Fail: standin.AccessDenied})
	_, err := r.AssumeRole(t.Context(), roleARN)
	assert.ErrorIs(t, err, transport.ErrDenied)
	assert.EqualError(t, err, "assume "+roleARN+": access denied: AccessDenied: Injected by the stand-in.")
}

func TestAnExpiredRoleSessionIsRenewed(t *testing.T) {
	r := newTestServer(t, standin.Settings{})
	asRole, err := r.AssumeRole(t.Context(), roleARN)
	require.NoError(t, err)
	r.always(standin.Verdict{Fail: standin.ExpiredToken})
	_, err = asRole.Publish(t.Context(), r.queue, two)
	require.ErrorIs(t, err, transport.ErrCredentials)

	// Doubt about the call to STS is no doubt about the send, which never left.
	r.always(standin.Verdict{Fail: standin.InternalError})
	_, err = asRole.Publish(t.Context(), r.queue, two)
	assert.EqualError(t, err, "send to orders: unavailable: assume "+roleARN+": InternalError")

	r.server.SetHook(nil)
	_, err = asRole.Publish(t.Context(), r.queue, two)
	assert.NoError(t, err)
	assert.Equal(t, 3, r.server.Stats().ByAction[standin.AssumeRole])
}
