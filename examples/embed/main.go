// Embed redrives the VIP orders of a DLQ, on a Temporal worker of its own.
//
//	TEMPORAL_ADDRESS=localhost:7233 go run . orders-dlq
//
// To copy it, put this file in a module of yours and run `go mod tidy`.
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/starter"
	"github.com/redrive-sqs/redrive/transport/sqs"
	"github.com/redrive-sqs/redrive/worker"
)

// taskQueue is this program's own, since other workers do not know its predicate.
const taskQueue = "vip-orders"

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: embed DLQ")
	}
	progress, err := redriveVIPs(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	report(progress)
	if progress.State != redrive.StateCompleted || progress.Failed > 0 {
		os.Exit(1)
	}
}

func isVIP(m redrive.Message) bool { return m.Attributes["tier"] == "vip" }

func fixCurrency(m redrive.Message) (redrive.Message, error) {
	m.Payload = strings.ReplaceAll(m.Payload, `"EURO"`, `"EUR"`)
	return m, nil
}

func redriveVIPs(ctx context.Context, dlq string) (progress redrive.Progress, err error) {
	awsConfig, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return progress, err
	}
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return progress, err
	}
	temporal, err := client.Dial(options)
	if err != nil {
		return progress, err
	}
	defer temporal.Close()

	mine := temporalworker.New(temporal, taskQueue, temporalworker.Options{})
	registered, err := worker.Register(ctx, temporal, mine, worker.Options{
		TaskQueue:    taskQueue,
		Transport:    sqs.FromConfig(awsConfig),
		Predicates:   map[string]redrive.Predicate{"vip": isVIP},
		Transformers: map[string]redrive.Transformer{"currency": fixCurrency},
	})
	if err != nil {
		return progress, err
	}
	defer registered.Close()
	if err := mine.Start(); err != nil {
		return progress, err
	}
	defer mine.Stop()

	in := redrive.Input{DLQ: dlq}
	in.Predicate, in.Transformer, in.Rate = "vip", "currency", 100
	run, err := starter.New(temporal, starter.Options{TaskQueue: taskQueue}).Start(ctx, in)
	if err != nil {
		return progress, err
	}
	return run.Wait(ctx)
}

func report(p redrive.Progress) {
	fmt.Printf("%s: %d scanned, %d redriven, %d skipped, %d failed\n", p.State, p.Scanned, p.Redriven, p.Skipped, p.Failed)
	for _, target := range slices.Sorted(maps.Keys(p.Targets)) {
		fmt.Printf("%d went to %s\n", p.Targets[target], target)
	}
	for _, cause := range slices.Sorted(maps.Keys(p.Causes)) {
		fmt.Printf("%d stayed: %s\n", p.Causes[cause], cause)
	}
	if p.Note != "" {
		fmt.Println(p.Note)
	}
}
