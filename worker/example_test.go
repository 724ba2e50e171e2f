package worker_test

import (
	"context"
	"fmt"
	"strings"

	temporalworker "go.temporal.io/sdk/worker"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/testkit/sample"
	"github.com/redrive-sqs/redrive/starter"
	"github.com/redrive-sqs/redrive/worker"
)

// Add Redrive to a Temporal worker of your own, with a predicate written in Go.
func ExampleRegister() {
	ctx := context.Background()
	setting := sample.New("vip order", "plain order")
	defer setting.Close()

	mine := temporalworker.New(setting.Temporal, redrive.DefaultTaskQueue, temporalworker.Options{})
	registered, err := worker.Register(ctx, setting.Temporal, mine, worker.Options{
		Transport: setting.Queues, // Leave it out for SQS.
		StateDir:  setting.StateDir,
		Predicates: map[string]redrive.Predicate{
			"vip": func(m redrive.Message) bool { return strings.HasPrefix(m.Body, "vip") },
		},
	})
	sample.Must(err)
	defer registered.Close()
	sample.Must(mine.Start())
	defer mine.Stop()

	in := redrive.Input{DLQ: "orders-dlq"}
	in.Predicate = "vip"
	run, err := starter.New(setting.Temporal, starter.Options{}).Start(ctx, in)
	sample.Must(err)
	progress, err := run.Wait(ctx)
	sample.Must(err)
	fmt.Println(progress.State, progress.Targets, progress.Causes)
	// Output: completed map[orders:1] map[not_selected:1]
}
