package testsuite

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

// withProfiles adds the profiles "ops" and "mfa". Both are a role in another account, in eu-west-1.
func (c *cli) withProfiles() *cli {
	const role = "source_profile=base\nrole_arn=arn:aws:iam::210987654321:role/ops\nregion=eu-west-1\n"
	file := filepath.Join(c.t.TempDir(), "config")
	require.NoError(c.t, os.WriteFile(file, []byte("[profile base]\naws_access_key_id=base\naws_secret_access_key=secret\n"+
		"[profile ops]\n"+role+"[profile mfa]\nmfa_serial=phone\n"+role), 0o600))
	return c.with("AWS_CONFIG_FILE="+file, "AWS_REGION=")
}

// fillPrivate makes orders and orders-dlq, with one dead letter, where only the profiles' role reaches them.
func (c *cli) fillPrivate(region string) (target *standin.Queue) {
	name := "arn:aws:sqs:" + region + ":210987654321:orders"
	target = c.sqs.CreateQueue(name, standin.Settings{Private: true})
	c.sqs.CreateQueue(name+"-dlq", standin.Settings{Private: true}).
		Put(standin.Message{Body: "a", SourceARN: target.ARN, SentAt: time.Now().Add(-time.Hour)})
	return target
}

func TestCLIRegionAndProfileReachTheRun(t *testing.T) {
	t.Parallel()
	c := newCLI(t).withProfiles()
	namesake, ireland, london := c.fill("orders", 1), c.fillPrivate("eu-west-1"), c.fillPrivate("eu-west-2")

	c.with("AWS_REGION=us-east-1").ok("start", "orders-dlq", "--profile", "ops", "--region", "eu-west-2")
	assert.Equal(t, []int{0, 1}, []int{ireland.Counts().Total(), london.Counts().Total()})
	c.ok("--profile", "ops", "start", "orders-dlq")
	assert.Equal(t, 1, ireland.Counts().Total())

	assert.Contains(t, c.run("start", "gone", "--profile", "ops").exits(1).stderr, "region eu-west-1, account 210987654321")
	assert.Contains(t, c.run("start", "orders-dlq", "--profile", "typo").exits(1).stderr, "typo")
	assert.Contains(t, c.run("start", "orders-dlq", "--profile", "mfa").exits(1).stderr, "no terminal")
	assert.Contains(t, c.run("start", "orders-dlq", "--profile", "").exits(2).stderr, "--profile is empty")
	assert.Contains(t, c.run("schedule", "create", "s", "--dlq", "*", "--cron", "0 3 * * *", "--region", "eu-west-1").exits(2).stderr, "does not keep --region")
	onCluster := c.with("TEMPORAL_ADDRESS=" + cliCluster(t))
	assert.Contains(t, onCluster.run("start", "orders-dlq", "--profile", "mfa").exits(1).stderr, "give the queue's URL or ARN")
	assert.Equal(t, 1, namesake.dlq.Counts().Visible)
}
