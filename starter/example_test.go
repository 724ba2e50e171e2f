package starter_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"go.temporal.io/sdk/client"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/starter"
)

// Start a run, and follow it to its end. A worker does the work.
func Example() {
	ctx := context.Background()
	temporal, err := client.Dial(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer temporal.Close()

	in := redrive.Input{DLQ: "orders-dlq"}
	in.Error, in.Rate = "timed out", 100
	run, err := starter.New(temporal, starter.Options{}).Start(ctx, in)
	if err != nil {
		log.Fatal(err)
	}
	progress, err := run.Follow(ctx, func(status starter.Status) {
		fmt.Println(status.Progress.Scanned, "of about", status.Progress.EstimatedTotal)
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(progress.State, progress.Redriven)
}

// A queue has one run at a time. A second start says how it differs from the first.
func ExampleAlreadyRunningError() {
	temporal, err := client.Dial(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer temporal.Close()

	_, err = starter.New(temporal, starter.Options{}).Start(context.Background(), redrive.Input{DLQ: "orders-dlq"})
	if open, ok := errors.AsType[*starter.AlreadyRunningError](err); ok {
		fmt.Println(open.Run.ID(), "is open, and differs in:", open.Differences)
	}
}
