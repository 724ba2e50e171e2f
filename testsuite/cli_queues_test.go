package testsuite

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/smithy-go/encoding/cbor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

type listedQueues struct {
	Queues []struct {
		Name, Run, Error  string
		Messages          int
		Sources, Warnings []string
		Trend             *int
		OldestAge         *int `json:"oldest_age"`
	}
	Notes []string
}

func TestCLIQueuesListsEveryKindOfDLQAndReceivesNothing(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	create := func(name string, messages int) *standin.Queue {
		q := c.sqs.CreateQueue(name, standin.Settings{})
		q.Put(make([]standin.Message, messages)...)
		return q
	}
	c.sqs.CreateQueue("orders", standin.Settings{DeadLetterARN: create("graveyard", 3).ARN, MaxReceives: 3})
	shared := create("failures", 5).ARN
	c.sqs.CreateFunction("charge", standin.FunctionSettings{DeadLetterARN: shared})
	c.sqs.CreateFunction("refund", standin.FunctionSettings{OnFailureARN: shared})
	c.sqs.CreateBus("shop").AddRule("placed", standin.RuleTarget{ARN: create("work", 9).ARN, DeadLetterARN: shared})
	c.sqs.CreateTopic("news").Subscribe(standin.Subscription{Protocol: "https", Endpoint: "https://hook.invalid", DeadLetterARN: shared})
	create("mail_error", 0)
	create("secret-dlq", 7)
	denied := standin.GetQueueAttributes
	var denyRules atomic.Bool
	c.sqs.SetHook(func(_ context.Context, r standin.Request) (v standin.Verdict) {
		if (r.Action == denied && r.Queue == "secret-dlq") || (r.Action == standin.ListRules && denyRules.Load()) {
			v.Fail = standin.AccessDenied
		}
		return v
	})

	list := cliJSON[listedQueues](c.ok("queues", "--json"))

	require.Len(t, list.Queues, 4)
	failures, graveyard, secret, named := list.Queues[0], list.Queues[1], list.Queues[2], list.Queues[3]
	assert.Equal(t, []string{"function:charge", "function:refund", "rule:placed", "topic:news"}, failures.Sources)
	assert.Equal(t, []int{5, 3}, []int{failures.Messages, graveyard.Messages})
	assert.Equal(t, []string{"orders"}, graveyard.Sources)
	assert.Contains(t, strings.Join(graveyard.Warnings, ""), "no longer than that of orders")
	assert.Contains(t, secret.Error, "denied")
	assert.Equal(t, "mail_error", named.Name)
	assert.Empty(t, list.Notes)

	denyRules.Store(true)
	result := c.ok("queues", "*r*")
	assert.Regexp(t, `secret-dlq +unreadable`, result.stdout)
	assert.Contains(t, result.stderr, "events:ListRules")
	assert.Len(t, cliJSON[listedQueues](c.ok("queues", "grave*", "--json")).Queues, 1)
	assert.Zero(t, c.calls(standin.ReceiveMessage))
	assert.Contains(t, c.run("inspect", "orders").exits(1).stderr, "`redrive inspect graveyard`")
}

func TestCLIQueuesAsksCloudWatchOnlyForMetrics(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	cloudWatch := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		series := func(id string, first, last float64) cbor.Value {
			return cbor.Map{"Id": cbor.String(id), "Values": cbor.List{cbor.Float64(first), cbor.Float64(last)}}
		}
		w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
		_, _ = w.Write(cbor.Encode(cbor.Map{"MetricDataResults": cbor.List{series("m0", 10, 130), series("m1", 60, 5400)}}))
	}))
	defer cloudWatch.Close()
	c := newCLI(t).with("AWS_ENDPOINT_URL_CLOUDWATCH=" + cloudWatch.URL)
	c.fill("orders", 3)
	c.fill("idle", 0)

	c.ok("queues")
	require.Zero(t, calls.Load())

	queues := cliJSON[listedQueues](c.ok("queues", "--metrics", "--json")).Queues
	assert.Equal(t, []*int{new(120), new(5400), nil}, []*int{queues[0].Trend, queues[0].OldestAge, queues[1].Trend})
	assert.Regexp(t, `orders-dlq +3 +\+120 +1h30m0s`, c.ok("queues", "--metrics").stdout)
}
