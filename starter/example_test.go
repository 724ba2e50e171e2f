package starter_test

import (
	"context"
	"errors"
	"fmt"

	temporalworker "go.temporal.io/sdk/worker"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/testkit/sample"
	"github.com/redrive-sqs/redrive/starter"
	"github.com/redrive-sqs/redrive/worker"
)

// serve stands for `redrive worker`.
func serve(setting *sample.Setting) (stop func()) {
	w := temporalworker.New(setting.Temporal, redrive.DefaultTaskQueue, temporalworker.Options{})
	registered, err := worker.Register(context.Background(), setting.Temporal, w, worker.Options{Transport: setting.Queues, StateDir: setting.StateDir})
	sample.Must(err)
	sample.Must(w.Start())
	return func() {
		w.Stop()
		sample.Must(registered.Close())
	}
}

// Start a slow run, pause it, speed it up, and follow it to its end.
func Example() {
	ctx := context.Background()
	setting := sample.New("one", "two", "three")
	defer setting.Close()
	defer serve(setting)()

	in := redrive.Input{DLQ: "orders-dlq"}
	in.Rate = 0.1
	run, err := starter.New(setting.Temporal, starter.Options{}).Start(ctx, in)
	sample.Must(err)
	sample.Must(run.Pause(ctx))

	resumed := false
	progress, err := run.Follow(ctx, func(status starter.Status) {
		if status.Progress.State == redrive.StatePaused && !resumed {
			resumed = true
			fmt.Println(status.Progress.State)
			sample.Must(run.SetRate(ctx, 100))
			sample.Must(run.Resume(ctx))
		}
	})
	sample.Must(err)
	fmt.Println(progress.State, progress.Redriven)
	// Output:
	// paused
	// completed 3
}

// A queue has one run at a time. A second start says how it differs from the first.
func ExampleAlreadyRunningError() {
	ctx := context.Background()
	setting := sample.New()
	defer setting.Close()
	runs := starter.New(setting.Temporal, starter.Options{})

	in := redrive.Input{DLQ: "orders-dlq"}
	_, err := runs.Start(ctx, in)
	sample.Must(err)

	in.Max = 10
	_, err = runs.Start(ctx, in)
	if open, ok := errors.AsType[*starter.AlreadyRunningError](err); ok {
		fmt.Println(open.Run.ID(), open.Differences)
	}
	// Output: redrive-orders-dlq [max is unset, not 10]
}
